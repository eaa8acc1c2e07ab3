import { IconCircle, IconCircleCheckFilled, IconCircleDot } from "@tabler/icons-react";
import { useTranslation } from "react-i18next";
import type { Api } from "../api/client";
import { Fold } from "../common/Fold";

const MARKS = { pending: IconCircle, active: IconCircleDot, done: IconCircleCheckFilled };

export function Plan({ steps }: { steps: Api["PlanStep"][] }) {
  const { t } = useTranslation();
  if (steps.length === 0) return null;
  const done = steps.filter((step) => step.status === "done").length;
  const names = { pending: t("To do"), active: t("Working"), done: t("Done") };
  const title = (
    <>
      <span className="verb">{t("Plan")}</span>
      <span className="grow clip dim">{steps.find((step) => step.status === "active")?.text}</span>
      <span className="dim small">
        {done}/{steps.length}
      </span>
    </>
  );
  return (
    <Fold className="card plan" title={title}>
      <ol tabIndex={0}>
        {steps.map(({ text, status = "pending" }, index) => {
          const Mark = MARKS[status];
          return (
            <li key={index} data-status={status}>
              <Mark size={15} role="img" aria-label={names[status]} />
              {text}
            </li>
          );
        })}
      </ol>
    </Fold>
  );
}
