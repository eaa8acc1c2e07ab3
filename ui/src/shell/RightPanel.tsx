import { IconEye, IconEyeOff, IconX } from "@tabler/icons-react";
import { useTranslation } from "react-i18next";
import { IconButton } from "../common/IconButton";
import { Boundary } from "../common/states";
import { Viewer } from "../files/Viewer";
import { Inspector } from "../inspector/Inspector";
import { setPanel, setView } from "./store";
import { useView, useWorkspace } from "./workspace";

export function RightPanel() {
  const { t } = useTranslation();
  const { id } = useWorkspace();
  const { right, follows, session } = useView((view) => view);
  return (
    <>
      <div className="bar switcher">
        <button aria-pressed={right === "viewer"} onClick={() => setView(id, { right: "viewer" })}>
          {t("Viewer")}
        </button>
        <button
          aria-pressed={right === "inspector"}
          onClick={() => setView(id, { right: "inspector" })}
        >
          {t("Inspector")}
        </button>
        <span className="grow" />
        {right === "viewer" && (
          <IconButton
            icon={follows ? IconEye : IconEyeOff}
            label={t("Follow the assistant")}
            aria-pressed={follows}
            onClick={() => setView(id, { follows: !follows })}
          />
        )}
        <IconButton
          icon={IconX}
          label={t("Close the panel")}
          onClick={() => setPanel("right", false)}
        />
      </div>
      <Boundary key={right}>
        {right === "viewer" ? <Viewer /> : session && <Inspector session={session} />}
      </Boundary>
    </>
  );
}
