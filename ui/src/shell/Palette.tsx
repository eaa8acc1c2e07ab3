import { Kbd } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { Spotlight, spotlight } from "@mantine/spotlight";
import { IconFile, IconMessage, IconSearch } from "@tabler/icons-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, type Api } from "../api/client";
import { useApi } from "../api/queries";
import { keyLabel, useShortcuts } from "../common/keys";
import { useCommands } from "./commands";
import { useFolder, useGo, useWorkspace } from "./workspace";

export function Palette({ tabs }: { tabs: Api["Tab"][] }) {
  const { t } = useTranslation();
  const { id, path } = useWorkspace();
  const { worktree } = useFolder();
  const go = useGo();
  const commands = useCommands(tabs);
  const [query, setQuery] = useState("");
  const [search] = useDebouncedValue(query.trim(), 120);
  const enabled = search !== "";
  const files = useApi(
    ["none", id, "paths", search, worktree],
    () =>
      api.GET("/api/workspaces/{workspace_id}/paths", {
        params: { path, query: { search, worktree } },
      }),
    { enabled },
  ).data;
  const sessions = useApi(
    ["none", id, "found", search],
    () => api.GET("/api/sessions", { params: { query: { workspace_id: id, search, limit: 5 } } }),
    { enabled },
  ).data;
  useShortcuts([
    ...commands,
    ...["mod+K", "mod+P", "mod+shift+P"].map((keys) => ({ keys, run: spotlight.open })),
  ]);

  const words = query.toLowerCase().split(/\s+/);
  const matching = commands.filter(({ label }) =>
    words.every((word) => label.toLowerCase().includes(word)),
  );
  const isCurrent = search === query.trim(); // or Enter would open what an earlier search found
  const actions = [
    ...matching.map(({ label, keys, run }) => ({
      label,
      onClick: run,
      rightSection: keys && <Kbd size="xs">{keyLabel(keys)}</Kbd>,
    })),
    ...((isCurrent && files) || []).slice(0, 10).map((file) => ({
      label: file,
      leftSection: <IconFile size={15} />,
      onClick: () => go.show({ kind: "file", path: file }),
    })),
    ...((isCurrent && sessions) || []).map((info) => ({
      label: info.title,
      leftSection: <IconMessage size={15} />,
      onClick: () => go.session(info.id),
    })),
  ];
  return (
    <Spotlight
      actions={actions.map((action, index) => ({ ...action, id: String(index) }))}
      filter={(_, all) => all}
      query={query}
      onQueryChange={setQuery}
      shortcut={null}
      scrollable={actions.length > 12}
      styles={{ actionsList: { maxHeight: 420 } }}
      overlayProps={{ backgroundOpacity: 0.35, blur: 0 }}
      nothingFound={t("Nothing found")}
      attributes={{ content: { "aria-label": t("Search and commands") } }}
      searchProps={{
        size: "md",
        leftSection: <IconSearch size={17} />,
        placeholder: t("Type a command, a file or a conversation"),
        "aria-label": t("Search and commands"),
        // Results that arrive after the last keystroke are not selected, yet Enter means the first.
        onKeyDown(event) {
          const list = event.currentTarget.closest("[role=dialog]");
          if (
            event.key !== "Enter" ||
            event.nativeEvent.isComposing ||
            list?.querySelector("[data-selected]")
          )
            return;
          list?.querySelector<HTMLElement>("[data-action]")?.click();
        },
      }}
    />
  );
}
