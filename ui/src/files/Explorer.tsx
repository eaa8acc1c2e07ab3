import { IconChevronRight, IconFile, IconFolderOpen, IconRefresh } from "@tabler/icons-react";
import { useMemo, type KeyboardEvent } from "react";
import { useTranslation } from "react-i18next";
import { create } from "zustand";
import { api, type Api } from "../api/client";
import { refresh, useApi } from "../api/queries";
import { IconButton } from "../common/IconButton";
import { moveFocus } from "../common/keys";
import { Empty, LeftOut, Loaded } from "../common/states";
import { StateMark, TONES } from "../git/StateMark";
import { useChanges, useFolder, useGo, useView, useWorkspace } from "../shell/workspace";

type States = Map<string, Api["UncommittedFile"]["state"]>;

/** By workspace and path. It outlives the panel, so folders stay as they were left. */
const useUnfolded = create<Record<string, boolean>>(() => ({}));

/** Of each changed file, and of the folders above it. */
function statesOf(changes: Api["UncommittedFile"][] = []): States {
  const states: States = new Map();
  for (const { path, state } of changes) {
    states.set(path, state);
    for (const slash of path.matchAll(/\//g)) states.set(path.slice(0, slash.index), "modified");
  }
  return states;
}

export function Explorer() {
  const { t } = useTranslation();
  const changes = useChanges().data?.files;
  const states = useMemo(() => statesOf(changes), [changes]);
  return (
    <div className="column" onKeyDown={moveFocus}>
      <div className="bar">
        <h2 className="grow">{t("Files")}</h2>
        <IconButton icon={IconRefresh} label={t("Refresh")} onClick={() => refresh("files")} />
      </div>
      <div className="scroll" style={{ paddingBlock: 4 }}>
        <Folder folder="" depth={0} states={states} />
      </div>
    </div>
  );
}

function Folder({ folder, depth, states }: { folder: string; depth: number; states: States }) {
  const { t } = useTranslation();
  const { key, path, worktree } = useFolder();
  const listing = useApi(["files", key, "folder", folder], () =>
    api.GET("/api/workspaces/{workspace_id}/files", {
      params: { path, query: { path: folder, worktree } },
    }),
  );
  if (depth > 0 && !listing.data)
    return listing.error && <p className="note wrap">{listing.error.message}</p>;
  return (
    <Loaded query={listing}>
      {({ entries, left_out }) => (
        <>
          {entries.map((entry) => (
            <Entry
              key={entry.name}
              entry={entry}
              path={folder ? `${folder}/${entry.name}` : entry.name}
              depth={depth}
              states={states}
            />
          ))}
          {entries.length === 0 && depth === 0 && (
            <Empty icon={IconFolderOpen} title={t("This folder is empty")} />
          )}
          <LeftOut count={left_out} />
        </>
      )}
    </Loaded>
  );
}

function Entry({
  entry,
  path,
  depth,
  states,
}: {
  entry: Api["FolderEntry"];
  path: string;
  depth: number;
  states: States;
}) {
  const key = `${useWorkspace().id}/${path}`;
  const go = useGo();
  const isOpen = useUnfolded((unfolded) => unfolded[key] ?? false);
  const isShown = useView(({ shown }) => shown?.kind === "file" && shown.path === path);
  const state = states.get(path);
  const setOpen = (open: boolean) => useUnfolded.setState({ [key]: open });
  const onKeyDown = (event: KeyboardEvent) =>
    ["ArrowLeft", "ArrowRight"].includes(event.key) && setOpen(event.key === "ArrowRight");
  return (
    <>
      <button
        data-row
        className="row"
        style={{ paddingLeft: 10 + depth * 14, minHeight: 24, paddingBlock: 0 }}
        title={path}
        aria-current={isShown}
        aria-expanded={entry.is_folder ? isOpen : undefined}
        onClick={() => (entry.is_folder ? setOpen(!isOpen) : go.show({ kind: "file", path }))}
        onKeyDown={onKeyDown}
      >
        {entry.is_folder ? (
          <IconChevronRight size={14} className="chevron" />
        ) : (
          <IconFile size={14} className="dim" />
        )}
        <span className={`grow clip ${state ? TONES[state] : entry.ignored ? "dim" : ""}`}>
          {entry.name}
        </span>
        {state &&
          (entry.is_folder ? (
            <span className="warn" aria-hidden>
              •
            </span>
          ) : (
            <StateMark state={state} />
          ))}
      </button>
      {entry.is_folder && isOpen && <Folder folder={path} depth={depth + 1} states={states} />}
    </>
  );
}
