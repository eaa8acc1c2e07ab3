import { Badge, Button } from "@mantine/core";
import { IconBrain, IconCheck, IconX } from "@tabler/icons-react";
import { useTranslation } from "react-i18next";
import { api, hasStatus, type EventOf } from "../api/client";
import { useAction } from "../api/queries";
import { Diffs } from "../common/Diff";
import { Fold } from "../common/Fold";
import { compact, dollars, plainOutput } from "../common/format";
import { Prose } from "../common/Prose";
import { Callout } from "../common/states";
import { fromServer } from "../i18n/server";
import { useGo, useWorkspace } from "../shell/workspace";
import type { Remark } from "./transcript";
import { isWaiting, useDetail, useItemActions } from "../knowledge/knowledge";

export function RemarkView({ event }: { event: Remark }) {
  const { t } = useTranslation();
  switch (event.type) {
    case "notice":
      return event.level === "warning" ? (
        <Callout>{event.text}</Callout>
      ) : (
        <div className="dim small wrap">
          <Prose text={event.text} />
        </div>
      );
    case "recalled":
      return event.items.length > 0 && <Recalled event={event} />;
    case "learned":
      return <Learned event={event} />;
    case "command_output":
      return <CommandOutput event={event} />;
    case "turn_ended":
      return <Ending event={event} />;
    case "compacted":
      return (
        <div className="divider dim small">
          {t("Compacted from {{before}} to {{after}} tokens", {
            before: compact(event.tokens_before),
            after: compact(event.tokens_after),
          })}
        </div>
      );
    case "verified": {
      const mark = event.passed ? (
        <IconCheck size={14} className="good" />
      ) : (
        <IconX size={14} className="bad" />
      );
      return (
        <Fold
          className="aside"
          title={
            <>
              {mark}
              {event.passed ? t("Verified") : t("Verification failed")}
              <span className="mono clip">{event.command}</span>
            </>
          }
        >
          <div className="aside-body output" tabIndex={0}>
            {plainOutput(event.output)}
          </div>
        </Fold>
      );
    }
  }
}

function Recalled({ event }: { event: EventOf<"recalled"> }) {
  const { t } = useTranslation();
  const go = useGo();
  return (
    <Fold className="aside" title={t("Recalled {{count}} items", { count: event.items.length })}>
      <div className="aside-body">
        {event.items.map((item) => (
          <button
            key={item.id}
            className="row"
            title={item.why}
            onClick={() => go.centre({ page: "item", id: item.id })}
          >
            <span className="grow wrap">{item.text}</span>
            {item.outdated && <Badge c="var(--warn)">{t("Outdated")}</Badge>}
          </button>
        ))}
        {!!event.left_out && (
          <div className="dim small">
            {t("{{count}} more did not fit", { count: event.left_out })}
          </div>
        )}
      </div>
    </Fold>
  );
}

function Learned({ event }: { event: EventOf<"learned"> }) {
  const { t } = useTranslation();
  const go = useGo();
  const { path } = useWorkspace();
  const { act, forget: erase } = useItemActions(event.id);
  const detail = useDetail(event.id);
  const item = detail.data?.item;
  // What it replaced holds again, and is not erased with it as its history.
  const forget = useAction(async () => {
    const replaced = detail.data?.history.find(({ text }) => text === event.replaces);
    if (replaced?.id && item?.links?.some(({ to }) => to === replaced.id))
      await api.POST("/api/workspaces/{workspace_id}/knowledge/unlink", {
        params: { path },
        body: { source: event.id, target: replaced.id, type: "supersedes" },
      });
    await erase();
  });
  const isForgotten = forget.isSuccess || hasStatus(detail.error, 404);
  const awaitsReview = !!item && !isForgotten && isWaiting(item);
  const unsettled = event.is_offer ? t("Keep this?") : t("Noted");
  const state = (item ?? event).stated ? t("Learned") : unsettled;
  return (
    <div className="callout" data-tone="info">
      <IconBrain size={16} />
      <div className="grow wrap">
        <b>{isForgotten ? t("Forgotten") : state}</b> {event.text}
        {event.replaces && (
          <div className="dim small">{t("Replaces: {{text}}", { text: event.replaces })}</div>
        )}
        {event.proposal && awaitsReview && (
          <div className="warn small">
            {t("Waits for your review: {{text}}", { text: fromServer(event.proposal) })}
            {event.trial && (
              <div className="dim">
                <Prose text={event.trial} />
              </div>
            )}
          </div>
        )}
        {event.guard && (
          <div className="dim small">{t("Guard: {{rule}}", { rule: event.guard })}</div>
        )}
      </div>
      {item && !isForgotten && (
        <>
          {awaitsReview && (
            <>
              <Button size="compact-xs" onClick={() => act.mutate("confirm")}>
                {t("Keep")}
              </Button>
              {!item.file && (
                <Button
                  variant="default"
                  size="compact-xs"
                  onClick={() => act.mutate("everywhere")}
                >
                  {t("Keep in all projects")}
                </Button>
              )}
            </>
          )}
          <Button
            variant="default"
            size="compact-xs"
            onClick={() => go.centre({ page: "item", id: event.id })}
          >
            {t("Open")}
          </Button>
          <Button variant="default" size="compact-xs" onClick={() => forget.mutate()}>
            {t("Forget")}
          </Button>
        </>
      )}
    </div>
  );
}

function CommandOutput({
  event: { text, columns = [], rows = [], diffs = [] },
}: {
  event: EventOf<"command_output">;
}) {
  return (
    <>
      {text && <div className="mono wrap">{text}</div>}
      {rows.length > 0 && (
        <div className="table" tabIndex={0}>
          <table>
            <thead>
              <tr>
                {columns.map((column, index) =>
                  column ? <th key={index}>{column}</th> : <td key={index} />,
                )}
              </tr>
            </thead>
            <tbody>
              {rows.map((row, index) => (
                <tr key={index}>
                  {row.map((cell, at) => (
                    <td key={at}>{cell}</td>
                  ))}
                </tr>
              ))}
            </tbody>
          </table>
        </div>
      )}
      {diffs.length > 0 && (
        <div className="card">
          <Diffs diffs={diffs} limit={60} />
        </div>
      )}
    </>
  );
}

function Ending({ event: { outcome, error, steps, usage } }: { event: EventOf<"turn_ended"> }) {
  const { t } = useTranslation();
  if (error) return <Callout tone={outcome === "failed" ? "bad" : undefined}>{error}</Callout>;
  if (outcome === "unverified")
    return (
      <Callout>{t("The turn ended with verification failing, or with a rule broken.")}</Callout>
    );
  const tokens = (usage?.input_tokens ?? 0) + (usage?.output_tokens ?? 0);
  const facts = [
    outcome === "interrupted" && t("Stopped"),
    steps && t("{{count}} steps", { count: steps }),
    tokens && t("{{number}} tokens", { number: compact(tokens) }),
    usage?.cost && dollars(usage.cost),
  ];
  return <div className="dim small">{facts.filter(Boolean).join(" · ")}</div>;
}
