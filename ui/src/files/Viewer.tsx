import "./viewer.css";

import { Badge, SegmentedControl } from "@mantine/core";
import { IconAt, IconFileCode, IconFileDiff, IconFileUnknown } from "@tabler/icons-react";
import { lazy } from "react";
import { useTranslation } from "react-i18next";
import { api, hasStatus } from "../api/client";
import { useApi } from "../api/queries";
import { apiRoot } from "../api/root";
import { changeDraft } from "../chat/drafts";
import { Diff, Diffs } from "../common/Diff";
import { bytes, dateTime, splitPath } from "../common/format";
import { IconButton } from "../common/IconButton";
import { Empty, LeftOut, Loaded } from "../common/states";
import type { Shown } from "../shell/store";
import { useChanges, useFolder, useGo, useView, useWorkspace, WATCHED } from "../shell/workspace";

const Editor = lazy(() => import("../common/Editor"));

export function Viewer() {
  const { t } = useTranslation();
  const shown = useView((view) => view.shown);
  switch (shown?.kind) {
    case "file":
      return <File key={shown.path} shown={shown} />;
    case "commit":
      return <Commit key={shown.id} commit={shown.id} />;
    case "turn":
      return <Turn session={shown.session} turn={shown.turn} />;
    default:
      return (
        <Empty
          icon={IconFileCode}
          title={t("No file is open")}
          hint={t("What the assistant reads or changes shows here.")}
        />
      );
  }
}

function File({ shown }: { shown: Extract<Shown, { kind: "file" }> }) {
  const { t } = useTranslation();
  const go = useGo();
  const session = useView((view) => view.session);
  const isChanged = useChanges().data?.files.some((file) => file.path === shown.path);
  const asDiff = shown.asDiff && isChanged !== false;
  const { name, folder } = splitPath(shown.path);
  const mention = shown.path.includes(" ") ? `@"${shown.path}" ` : `@${shown.path} `;
  return (
    <>
      <div className="bar" title={shown.path}>
        <h2 className="clip">{name}</h2>
        <span className="grow clip dim small">{folder}</span>
        {asDiff && shown.staged && <Badge>{t("Staged")}</Badge>}
        {isChanged && (
          <SegmentedControl
            size="xs"
            p={2}
            aria-label={t("Viewer")}
            value={asDiff ? "diff" : "file"}
            data={[
              { value: "file", label: t("File") },
              { value: "diff", label: t("Diff") },
            ]}
            onChange={(value) => go.show({ ...shown, asDiff: value === "diff" })}
          />
        )}
        {session && (
          <IconButton
            icon={IconAt}
            label={t("Mention in the message")}
            onClick={() =>
              changeDraft(session, ({ text }) => ({ text: text.replace(/(\S)$/, "$1 ") + mention }))
            }
          />
        )}
      </div>
      {asDiff ? (
        <Uncommitted file={shown.path} staged={shown.staged} />
      ) : (
        <Content file={shown.path} line={shown.line} />
      )}
    </>
  );
}

function Content({ file, line }: { file: string; line?: number }) {
  const { t } = useTranslation();
  const { key, path, worktree } = useFolder();
  const content = useApi(["files", key, "file", file], () =>
    api.GET("/api/workspaces/{workspace_id}/file", {
      params: { path, query: { path: file, worktree } },
    }),
  );
  if (hasStatus(content.error, 404))
    return <Empty icon={IconFileUnknown} title={t("This file does not exist")} />;
  return (
    <Loaded query={content}>
      {({ kind, size, text = "", is_cut, modified_at }) =>
        kind === "binary" ? (
          <Empty icon={IconFileUnknown} title={t("A binary file")} hint={bytes(size)} />
        ) : kind === "image" ? (
          <div className="scroll picture">
            <img
              alt={file}
              src={`${apiRoot}workspaces/${path.workspace_id}/image?${new URLSearchParams({ path: file, worktree, at: String(modified_at) })}`}
            />
          </div>
        ) : (
          <>
            {is_cut && (
              <p className="note">
                {t("Only the start of this file of {{size}} is shown.", { size: bytes(size) })}
              </p>
            )}
            <Editor value={text} path={file} label={file} line={line} />
          </>
        )
      }
    </Loaded>
  );
}

function Uncommitted({ file, staged }: { file: string; staged?: boolean }) {
  const { key, path, worktree } = useFolder();
  const diff = useApi(
    ["files", key, "diff", file, staged],
    () =>
      api.GET("/api/workspaces/{workspace_id}/git/diff", {
        params: { path, query: { path: file, staged, worktree } },
      }),
    WATCHED,
  );
  return (
    <div className="scroll viewed" tabIndex={0}>
      <Loaded query={diff}>{(found) => <Diff diff={found} limit={1500} />}</Loaded>
    </div>
  );
}

function Commit({ commit }: { commit: string }) {
  const { id, path } = useWorkspace();
  const detail = useApi(
    ["none", id, "commit", commit],
    () =>
      api.GET("/api/workspaces/{workspace_id}/git/commits/{commit}", {
        params: { path: { ...path, commit } },
      }),
    { staleTime: Infinity },
  );
  return (
    <Loaded query={detail}>
      {({ commit: { subject, author, at }, body, diffs, left_out }) => (
        <div className="scroll viewed">
          <div className="commit wrap">
            <h2>{subject}</h2>
            {body && <p>{body}</p>}
            <div className="dim small">
              {commit.slice(0, 8)} · {author} · {dateTime(at)}
            </div>
          </div>
          <Diffs diffs={diffs} />
          <LeftOut count={left_out} />
        </div>
      )}
    </Loaded>
  );
}

function Turn({ session, turn }: { session: string; turn?: number }) {
  const { t } = useTranslation();
  const diffs = useApi(["sessions", session, "diffs", turn], () =>
    api.GET("/api/sessions/{session_id}/diffs", {
      params: { path: { session_id: session }, query: { turn } },
    }),
  );
  return (
    <>
      <div className="bar">
        <h2>{turn ? t("What this turn changed") : t("What this conversation changed")}</h2>
      </div>
      <Loaded query={diffs}>
        {(found) =>
          found.length ? (
            <div className="scroll viewed">
              <Diffs diffs={found} />
            </div>
          ) : (
            <Empty icon={IconFileDiff} title={t("No lines changed")} />
          )
        }
      </Loaded>
    </>
  );
}
