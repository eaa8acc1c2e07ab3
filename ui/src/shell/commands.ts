import { useTranslation } from "react-i18next";
import { api, logOut, type Api } from "../api/client";
import { report } from "../api/queries";
import { sections } from "../settings/sections";
import { askForWorkspace, closeWorkspace } from "./OpenWorkspace";
import { sides, useThemeToggle } from "./Rail";
import { setPanel, useStore } from "./store";
import { useGo, useView, useWorkspace } from "./workspace";

interface Command {
  label: string;
  keys?: string;
  run: () => void;
}

const SIDE_KEYS = { conversations: "alt+C", files: "alt+E", git: "alt+G", knowledge: "alt+K" };

/** All that the palette offers, with the keys for each. */
export function useCommands(tabs: Api["Tab"][]): Command[] {
  const { t, i18n } = useTranslation();
  const { tab, path } = useWorkspace();
  const go = useGo();
  const session = useView((view) => view.session);
  const theme = useThemeToggle();

  function focusComposer() {
    go.centre({ page: "chat" });
    requestAnimationFrame(() => document.getElementById("composer")?.focus());
  }

  function switchLanguage() {
    const language = i18n.language === "zh" ? "en" : "zh";
    api
      .PUT("/api/workspaces/{workspace_id}/language", { params: { path }, body: { language } })
      .catch(report);
  }

  return [
    { label: t("New conversation"), keys: "mod+shift+O", run: () => go.newSession() },
    ...(tab.branch
      ? [{ label: t("New conversation in a worktree"), run: () => go.newSession("") }]
      : []),
    {
      label: t("Show: {{name}}", { name: t("Tasks") }),
      keys: "alt+T",
      run: () => go.centre({ page: "tasks" }),
    },
    { label: t("Go to the message box"), keys: "alt+M", run: focusComposer },
    ...sides(t).map(({ side, label }) => ({
      label: t("Show: {{name}}", { name: label }),
      keys: SIDE_KEYS[side],
      run() {
        go.side(side);
        requestAnimationFrame(() =>
          document.querySelector<HTMLElement>(".side [data-row]")?.focus(),
        );
      },
    })),
    { label: t("Show: {{name}}", { name: t("Inspector") }), keys: "alt+I", run: go.inspect },
    {
      label: t("Show: {{name}}", { name: t("Review queue") }),
      run: () => go.centre({ page: "review" }),
    },
    ...(session
      ? [
          {
            label: t("Show all changes of this conversation"),
            run: () => go.show({ kind: "turn", session }),
          },
        ]
      : []),
    { label: t("Toggle the left panel"), keys: "mod+B", run: () => setPanel("left") },
    { label: t("Toggle the right panel"), keys: "mod+alt+B", run: () => setPanel("right") },
    { label: t("Open a workspace"), keys: "mod+O", run: askForWorkspace },
    ...(tabs.length > 1
      ? [{ label: t("Close {{name}}", { name: tab.name }), run: () => closeWorkspace(tab) }]
      : []),
    ...tabs.map(({ id, name }, index) => ({
      label: t("Workspace: {{name}}", { name }),
      keys: index < 9 ? `alt+${index + 1}` : undefined,
      run: () => useStore.setState({ workspace: id }),
    })),
    ...sections(t).map(({ section, label }, index) => ({
      label: t("Settings: {{name}}", { name: label }),
      keys: index === 0 ? "mod+," : undefined,
      run: () => go.centre({ page: "settings", section }),
    })),
    { label: t("Sign out of the workbench"), run: () => logOut().catch(report) },
    { label: t("Switch between light and dark"), run: theme.toggle },
    {
      label: i18n.language === "zh" ? "Language: English" : "语言：中文 (Chinese)",
      run: switchLanguage,
    },
  ];
}
