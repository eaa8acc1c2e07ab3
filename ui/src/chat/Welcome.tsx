import { Kbd } from "@mantine/core";
import { useTranslation } from "react-i18next";
import { keyLabel } from "../common/keys";
import logo from "../shell/logo.svg";
import { useWorkspace } from "../shell/workspace";

export function Welcome() {
  const { t } = useTranslation();
  const { tab } = useWorkspace();
  const hints = [
    ["@", t("Attach a file")],
    ["/", t("Run a command")],
    [keyLabel("mod+K"), t("Search and commands")],
  ];
  return (
    <div className="scroll welcome">
      <img src={logo} alt="" width={40} />
      <h2>{t("What shall we do in {{name}}?", { name: tab.name })}</h2>
      <p className="dim">
        {t("Correct it once, and it remembers. What it changes, you can undo.")}
      </p>
      <div className="hints dim small">
        {hints.map(([keys, meaning]) => (
          <span key={keys}>
            <Kbd size="xs">{keys}</Kbd> {meaning}
          </span>
        ))}
      </div>
    </div>
  );
}
