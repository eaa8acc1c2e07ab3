import { CloseButton, Kbd, Loader } from "@mantine/core";
import { spotlight } from "@mantine/spotlight";
import { IconLayoutSidebarRight, IconPlus, IconSearch } from "@tabler/icons-react";
import { useTranslation } from "react-i18next";
import type { Api } from "../api/client";
import { IconButton } from "../common/IconButton";
import { keyLabel, moveFocus } from "../common/keys";
import logo from "./logo.svg";
import { askForWorkspace, closeWorkspace } from "./OpenWorkspace";
import { setPanel, useStore } from "./store";
import { goIn, useWorkspace } from "./workspace";

export function TitleBar({ tabs }: { tabs: Api["Tab"][] }) {
  const { t } = useTranslation();
  const { id } = useWorkspace();

  function select(tab: Api["Tab"]) {
    const { views } = useStore.getState();
    const waiting = tab.waiting.find((one) => one === views[tab.id]?.session) ?? tab.waiting[0];
    if (waiting) goIn(tab.id).session(waiting);
    useStore.setState({ workspace: tab.id });
  }

  return (
    <header className="title-bar">
      <img src={logo} alt="Kenning" width={20} height={20} />
      <nav
        className="tabs"
        aria-label={t("Workspaces")}
        onKeyDown={(event) => moveFocus(event, "horizontal")}
      >
        {tabs.map((tab) => (
          <div key={tab.id} className="tab" data-active={tab.id === id || undefined}>
            <button
              data-row
              aria-current={tab.id === id}
              title={tab.path}
              onClick={() => select(tab)}
            >
              <span className="clip">{tab.name}</span>
              <Activity waiting={tab.waiting.length > 0} running={tab.running.length > 0} />
            </button>
            {tabs.length > 1 && (
              <CloseButton
                size="xs"
                aria-label={t("Close {{name}}", { name: tab.name })}
                onClick={() => closeWorkspace(tab)}
              />
            )}
          </div>
        ))}
      </nav>
      <IconButton icon={IconPlus} label={t("Open a workspace")} onClick={askForWorkspace} />
      <span className="grow" />
      <button className="palette-button" onClick={spotlight.open} title={t("Search and commands")}>
        <IconSearch size={14} />
        <span className="grow clip">{t("Search and commands")}</span>
        <Kbd size="xs">{keyLabel("mod+K")}</Kbd>
      </button>
      <IconButton
        icon={IconLayoutSidebarRight}
        label={t("Toggle the right panel")}
        onClick={() => setPanel("right")}
      />
    </header>
  );
}

export function Activity({ waiting, running }: { waiting: boolean; running: boolean }) {
  const { t } = useTranslation();
  if (waiting) return <span className="needs-you">{t("Needs you")}</span>;
  return running ? (
    <Loader size={12} color="var(--accent)" role="img" aria-label={t("Working")} />
  ) : null;
}
