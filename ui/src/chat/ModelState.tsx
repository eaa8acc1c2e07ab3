import { Button, Tooltip } from "@mantine/core";
import { useTranslation } from "react-i18next";
import { compact, percent } from "../common/format";
import { Prose } from "../common/Prose";
import { Callout } from "../common/states";
import { useGo } from "../shell/workspace";
import { useSession, useStatus } from "./session";

export function ContextMeter() {
  const { t } = useTranslation();
  const go = useGo();
  const status = useStatus(useSession().session).data;
  if (!status?.context_window || !status.context_tokens) return null;
  const share = status.context_tokens / status.context_window;
  const label = t("{{used}} of {{window}} tokens", {
    used: compact(status.context_tokens),
    window: compact(status.context_window),
  });
  return (
    <Tooltip label={label}>
      <button className="picker meter" data-full={share > 0.8 || undefined} onClick={go.inspect}>
        {t("Context")} {percent(share)}
      </button>
    </Tooltip>
  );
}

export function ModelProblem() {
  const { t } = useTranslation();
  const go = useGo();
  const status = useStatus(useSession().session);
  const problem = status.error?.message ?? status.data?.model_problem;
  return (
    problem && (
      <Callout>
        <span className="grow wrap">
          <Prose text={problem} />
        </span>
        <Button
          variant="default"
          size="compact-xs"
          onClick={() =>
            go.centre({ page: "settings", section: status.error ? "agents" : "models" })
          }
        >
          {t("Settings")}
        </Button>
      </Callout>
    )
  );
}
