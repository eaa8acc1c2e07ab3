import "./shell.css";

import { modals, ModalsProvider } from "@mantine/modals";
import { IconPlugConnectedX } from "@tabler/icons-react";
import { useEffect } from "react";
import { useTranslation } from "react-i18next";
import type { Api } from "../api/client";
import { useConnection } from "../api/feed";
import { writeAddress } from "./address";
import { Palette } from "./Palette";
import { Panels } from "./Panels";
import { Rail } from "./Rail";
import { useStore } from "./store";
import { TitleBar } from "./TitleBar";
import { TabContext } from "./workspace";

export function Workbench({ tabs }: { tabs: Api["Tab"][] }) {
  const { t } = useTranslation();
  const chosen = useStore((store) => store.workspace);
  const tab = (tabs.find((one) => one.id === chosen) ?? tabs[0]) as Api["Tab"];
  const session = useStore((store) => store.views[tab.id]?.session);
  const isLost = useConnection((store) => store.state === "lost");
  const waiting = tabs.flatMap((one) => one.waiting).length;
  // Another browser can close this tab, and a form must not then save to the next one.
  useEffect(() => modals.closeAll(), [tab.id]);
  useEffect(() => writeAddress(tab.id, session), [tab.id, session]);
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${tab.name} · Kenning`;
  }, [waiting, tab.name]);

  return (
    <TabContext value={tab}>
      <ModalsProvider
        modalProps={{ centered: true, closeButtonProps: { "aria-label": t("Close") } }}
      >
        <div className="column">
          <TitleBar tabs={tabs} />
          {isLost && (
            <div className="callout banner" role="alert">
              <IconPlugConnectedX size={16} />
              {t("The connection to the server is lost. Trying again…")}
            </div>
          )}
          <div className="workbench">
            <Rail />
            <Panels key={tab.id} />
          </div>
        </div>
        <Palette tabs={tabs} />
      </ModalsProvider>
    </TabContext>
  );
}
