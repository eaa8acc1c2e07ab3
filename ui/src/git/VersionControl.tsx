import { IconGitBranch, IconGitCommit, IconRefresh } from "@tabler/icons-react";
import { useInfiniteQuery } from "@tanstack/react-query";
import { useTranslation } from "react-i18next";
import { api, dataOf, type Api } from "../api/client";
import { refresh } from "../api/queries";
import { ago, splitPath } from "../common/format";
import { IconButton } from "../common/IconButton";
import { moveFocus } from "../common/keys";
import { Empty, LeftOut, Loaded } from "../common/states";
import { useChanges, useFolder, useGo, useView } from "../shell/workspace";
import { StateMark } from "./StateMark";

const COMMITS_A_PAGE = 50;

export function VersionControl() {
  const { t } = useTranslation();
  const changes = useChanges();
  return (
    <div className="column" onKeyDown={moveFocus}>
      <div className="bar">
        <h2 className="grow">{t("Version control")}</h2>
        <IconButton icon={IconRefresh} label={t("Refresh")} onClick={() => refresh("files")} />
      </div>
      <div className="scroll">
        <Loaded query={changes}>
          {({ is_repository, files, left_out, head }) =>
            is_repository ? (
              <>
                <Changes title={t("Staged")} files={files.filter((file) => file.staged)} />
                <Changes title={t("Changes")} files={files.filter((file) => !file.staged)} />
                {files.length === 0 && (
                  <p className="note">{t("Nothing has changed since the last commit.")}</p>
                )}
                <LeftOut count={left_out} />
                <h3 className="heading">{t("History")}</h3>
                <Log head={head} />
              </>
            ) : (
              <Empty
                icon={IconGitBranch}
                title={t("Not a git repository")}
                hint={t("Undo works here all the same.")}
              />
            )
          }
        </Loaded>
      </div>
    </div>
  );
}

function Changes({ title, files }: { title: string; files: Api["UncommittedFile"][] }) {
  const go = useGo();
  const shown = useView((view) => view.shown);
  return (
    files.length > 0 && (
      <>
        <h3 className="heading">
          {title} · {files.length}
        </h3>
        {files.map(({ path, state, staged, old_path }) => (
          <button
            key={path}
            data-row
            className="row"
            title={path}
            aria-current={
              shown?.kind === "file" && shown.path === path && !!shown.staged === staged
            }
            onClick={() => go.show({ kind: "file", path, asDiff: true, staged })}
          >
            <span className="clip">{splitPath(path).name}</span>
            <span className="grow clip dim small">
              {old_path ? `← ${old_path}` : splitPath(path).folder}
            </span>
            <StateMark state={state} />
          </button>
        ))}
      </>
    )
  );
}

function Log({ head }: { head?: string }) {
  const { t } = useTranslation();
  const { key, path, worktree } = useFolder();
  const go = useGo();
  const shown = useView((view) => view.shown);
  const log = useInfiniteQuery({
    queryKey: ["files", key, "log", head],
    queryFn: ({ pageParam }) =>
      dataOf(
        api.GET("/api/workspaces/{workspace_id}/git/log", {
          params: { path, query: { skip: pageParam, worktree } },
        }),
      ),
    initialPageParam: 0,
    getNextPageParam: (last, pages) =>
      last.length === COMMITS_A_PAGE ? pages.length * COMMITS_A_PAGE : undefined,
  });
  return (
    <Loaded query={log}>
      {({ pages }) => (
        <>
          {pages.flat().map((commit) => (
            <button
              key={commit.id}
              data-row
              className="row"
              title={commit.subject}
              aria-current={shown?.kind === "commit" && shown.id === commit.id}
              onClick={() => go.show({ kind: "commit", id: commit.id })}
            >
              <IconGitCommit size={16} className="dim" />
              <span className="grow lines">
                <span className="clip">{commit.subject}</span>
                <span className="clip dim small">
                  {commit.author} · {ago(commit.at)}
                </span>
              </span>
            </button>
          ))}
          {pages[0]?.length === 0 && <p className="note">{t("No commits yet.")}</p>}
          {log.hasNextPage && (
            <button data-row className="row accent" onClick={() => log.fetchNextPage()}>
              {t("Show more")}
            </button>
          )}
        </>
      )}
    </Loaded>
  );
}
