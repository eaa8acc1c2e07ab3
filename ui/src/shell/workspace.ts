import { createContext, useContext, useMemo } from "react";
import { api, dataOf, type Api } from "../api/client";
import { queryClient, report, useApi } from "../api/queries";
import {
  FIRST_VIEW,
  setPanel,
  setView,
  useStore,
  type Centre,
  type Shown,
  type Side,
  type View,
} from "./store";

export const TabContext = createContext<Api["Tab"] | null>(null);

/** The workspace in front. `path` is its part of a request's parameters. */
export function useWorkspace() {
  const tab = useContext(TabContext) as Api["Tab"];
  return { tab, id: tab.id, path: { workspace_id: tab.id } };
}

export function useView<T>(pick: (view: View) => T) {
  const { id } = useWorkspace();
  return useStore((store) => pick(store.views[id] ?? FIRST_VIEW));
}

/** The folder whose files are shown: the conversation's worktree, or else the workspace. */
export function useFolder() {
  const { id, path } = useWorkspace();
  const worktree = useView((view) => view.worktree) ?? "";
  return { key: `${id} ${worktree}`, path, worktree };
}

export function useGo() {
  const { id } = useWorkspace();
  return useMemo(() => goIn(id), [id]);
}

/** The ways to move about in a workspace's tab. */
export function goIn(workspace: string) {
  const centre = (centre: Centre) => {
    setView(workspace, { centre });
    useStore.setState({ drawer: undefined });
  };
  const session = (session: string) => {
    setView(workspace, { session });
    centre({ page: "chat" });
  };
  return {
    centre,
    session,
    /** `worktree` is a name, or empty for a new one. */
    newSession: (worktree?: string) =>
      dataOf(api.POST("/api/sessions", { body: { workspace_id: workspace, worktree } })).then(
        ({ id }) => {
          session(id);
          return id;
        },
        report,
      ),
    fork: (session_id: string, before?: number) =>
      dataOf(
        api.POST("/api/sessions/{session_id}/fork", {
          params: { path: { session_id } },
          body: { before },
        }),
      ).then(({ id }) => session(id), report),
    side(side: Side) {
      setView(workspace, { side });
      setPanel("left", true);
    },
    show(shown: Shown) {
      setView(workspace, { shown, right: "viewer", centre: { page: "chat" } });
      setPanel("right", true);
    },
    inspect() {
      setView(workspace, { right: "inspector", centre: { page: "chat" } });
      setPanel("right", true);
    },
  };
}

export async function openWorkspace(path: string) {
  const tab = await dataOf(api.POST("/api/workspaces", { body: { path } }));
  await queryClient.refetchQueries({ queryKey: ["workspaces"] });
  useStore.setState({ workspace: tab.id });
}

export function useAgents() {
  const { id, path } = useWorkspace();
  return useApi(["settings", id, "agents"], () =>
    api.GET("/api/workspaces/{workspace_id}/agents", { params: { path } }),
  );
}

export function useModels() {
  const { id, path } = useWorkspace();
  return useApi(["settings", id, "models"], () =>
    api.GET("/api/workspaces/{workspace_id}/models", { params: { path } }),
  );
}

export function useModelSettings() {
  const { id, path } = useWorkspace();
  return useApi(["settings", id, "model settings"], () =>
    api.GET("/api/workspaces/{workspace_id}/model-settings", { params: { path } }),
  );
}

/** For what other programs change. */
export const WATCHED = { refetchInterval: 5000 };

export function useChanges() {
  const { key, path, worktree } = useFolder();
  return useApi(
    ["files", key, "changes"],
    () =>
      api.GET("/api/workspaces/{workspace_id}/git/changes", {
        params: { path, query: { worktree } },
      }),
    WATCHED,
  );
}
