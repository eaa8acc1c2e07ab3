import "./settings.css";

import { lazy } from "react";
import { useTranslation } from "react-i18next";
import { moveFocus } from "../common/keys";
import { PageBar } from "../common/PageBar";
import { Boundary } from "../common/states";
import type { Section } from "../shell/store";
import { useGo } from "../shell/workspace";
import { Agents } from "./Agents";
import { Commands } from "./Commands";
import { General } from "./General";
import { Mcp } from "./Mcp";
import { Models } from "./Models";
import { Permissions } from "./Permissions";
import { Prompts } from "./Prompts";
import { sections } from "./sections";

const PAGES = {
  agents: Agents,
  commands: Commands,
  prompts: Prompts,
  mcp: Mcp,
  models: Models,
  permissions: Permissions,
  usage: lazy(() => import("./Usage")),
  general: General,
};

export default function Settings({ section }: { section: Section }) {
  const { t } = useTranslation();
  const go = useGo();
  const Page = PAGES[section];
  return (
    <>
      <PageBar title={t("Settings")} />
      <div className="settings">
        <nav aria-label={t("Settings")} onKeyDown={moveFocus}>
          {sections(t).map((one) => (
            <button
              key={one.section}
              data-row
              className="row"
              aria-current={one.section === section}
              onClick={() => go.centre({ page: "settings", section: one.section })}
            >
              <one.icon size={16} className="dim" />
              {one.label}
            </button>
          ))}
        </nav>
        <div key={section} className="scroll" tabIndex={0}>
          <div className="page">
            <Boundary>
              <Page />
            </Boundary>
          </div>
        </div>
      </div>
    </>
  );
}
