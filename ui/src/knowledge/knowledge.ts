import { useInfiniteQuery, keepPreviousData } from "@tanstack/react-query";
import { t } from "i18next";
import { api, dataOf, type Api } from "../api/client";
import { useAction, useApi } from "../api/queries";
import type { paths } from "../api/schema";
import { useWorkspace } from "../shell/workspace";

export type Item = Api["Item"];
type Scope = NonNullable<Item["scope"]>;
export type Filter = NonNullable<
  paths["/api/workspaces/{workspace_id}/knowledge"]["get"]["parameters"]["query"]
>;

export function isWaiting(item: Item) {
  return item.active && (!item.stated || !!item.proposed_guards?.length || !!item.would_replace);
}

export function scopeNames(): Record<Scope, string> {
  return {
    universal: t("Universal"),
    user: t("About me"),
    project: t("Project"),
    agent: t("Agent"),
    session: t("Conversation"),
  };
}

export function linkNames(): Record<Api["Edge"]["type"], string> {
  return {
    relates_to: t("relates to"),
    depends_on: t("depends on"),
    refines: t("refines"),
    example_of: t("is an example of"),
    supersedes: t("supersedes"),
    contradicts: t("contradicts"),
  };
}

export function useItems(filter: Filter) {
  const { id, path } = useWorkspace();
  return useInfiniteQuery({
    queryKey: ["knowledge", id, "items", filter],
    queryFn: ({ pageParam }) =>
      dataOf(
        api.GET("/api/workspaces/{workspace_id}/knowledge", {
          params: { path, query: { ...filter, offset: pageParam } },
        }),
      ),
    initialPageParam: 0,
    getNextPageParam: ({ items, total }, _, offset) =>
      items.length && offset + items.length < total ? offset + items.length : undefined,
    placeholderData: keepPreviousData,
    gcTime: 0, // or every page ever scrolled past is read again on return
  });
}

export function useTags() {
  const { id, path } = useWorkspace();
  return useApi(["knowledge", id, "tags"], () =>
    api.GET("/api/workspaces/{workspace_id}/knowledge/tags", { params: { path } }),
  );
}

export function useItemActions(id = "") {
  const { path } = useWorkspace();
  return {
    act: useAction((action: "confirm" | "everywhere" | "decline" | "share") =>
      api.POST("/api/workspaces/{workspace_id}/knowledge/item", {
        params: { path, query: { id, action } },
      }),
    ),
    edit: (body: Api["ItemEdit"]) =>
      api.PATCH("/api/workspaces/{workspace_id}/knowledge/item", {
        params: { path, query: { id } },
        body,
      }),
    forget: () =>
      api.DELETE("/api/workspaces/{workspace_id}/knowledge/item", {
        params: { path, query: { id } },
      }),
  };
}

export function useDetail(item: string) {
  const { id, path } = useWorkspace();
  return useApi(
    ["knowledge", id, "item", item],
    () =>
      api.GET("/api/workspaces/{workspace_id}/knowledge/item", {
        params: { path, query: { id: item } },
      }),
    { enabled: item !== "" },
  );
}
