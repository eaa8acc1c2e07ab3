import { ColorSwatch, Group, Progress, Stack } from "@mantine/core";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { api, type Api } from "../api/client";
import { useApi } from "../api/queries";
import { useStatus } from "../chat/session";
import { Fold } from "../common/Fold";
import { compact, dollars, percent } from "../common/format";
import { SERIES_COLOURS } from "../theme";
import { Loaded } from "../common/states";

const NEWEST = 50;

export function Inspector({ session }: { session: string }) {
  const { t } = useTranslation();
  const context = useApi(["status", session, "context"], () =>
    api.GET("/api/sessions/{session_id}/context", { params: { path: { session_id: session } } }),
  );
  const [count, setCount] = useState(NEWEST);
  return (
    <Loaded query={context}>
      {(report) => {
        const first = Math.max(report.messages.length - count, 0);
        return (
          <div className="scroll">
            <h2 className="heading">{t("Context")}</h2>
            <Shares report={report} />
            <h2 className="heading">{t("Spent in this conversation")}</h2>
            <Spent session={session} />
            <h2 className="heading">{t("The prompt as sent")}</h2>
            <Fold title={t("System prompt")}>
              <Raw text={report.system} />
            </Fold>
            <Fold title={`${t("Tools")} · ${report.tools.length}`}>
              {report.tools.map((tool) => (
                <Raw key={tool.name} text={JSON.stringify(tool, null, 2)} />
              ))}
            </Fold>
            {first > 0 && (
              <button className="row accent" onClick={() => setCount(count * 4)}>
                {t("Show more")}
              </button>
            )}
            {report.messages.slice(first).map((message, index) => {
              const text = message.parts.map(asText).join("\n\n");
              return (
                <Fold
                  key={first + index}
                  title={
                    <>
                      <span className="mono">{message.role}</span>
                      <span className="clip dim small">{text.slice(0, 200)}</span>
                    </>
                  }
                >
                  <Raw text={text} />
                </Fold>
              );
            })}
          </div>
        );
      }}
    </Loaded>
  );
}

function asText(part: Api["Message"]["parts"][number]): string {
  if (part.type === "image") return `[${part.media_type} ${part.label ?? ""}]`;
  if (part.type === "tool_call") return `${part.name}(${part.arguments})`;
  if (part.type === "tool_result")
    return [part.text, ...[...(part.notes ?? []), ...(part.images ?? [])].map(asText)].join("\n\n");
  return part.text ?? "";
}

function Raw({ text }: { text: string }) {
  return <div className="output viewed whole">{text}</div>;
}

function Shares({ report: { shares, tokens, window } }: { report: Api["ContextReport"] }) {
  const { t } = useTranslation();
  const parts = Object.entries(shares).map(([name, size], index) => ({
    name: t(name),
    size,
    colour: SERIES_COLOURS[index] as string,
  }));
  return (
    <Stack gap={4} px={12} pb={4} fz="sm">
      <Fact
        name={t("{{used}} of {{window}} tokens", {
          used: compact(tokens),
          window: compact(window),
        })}
        value={percent(tokens / window)}
      />
      <Progress.Root size={8} mb={6} aria-hidden>
        {parts.map(({ name, size, colour }) => (
          <Progress.Section
            key={name}
            withAria={false}
            color={colour}
            value={(100 * size) / window}
          />
        ))}
      </Progress.Root>
      {parts.map(({ name, size, colour }) => (
        <Fact key={name} name={name} value={`≈ ${compact(size)}`} colour={colour} />
      ))}
    </Stack>
  );
}

function Spent({ session }: { session: string }) {
  const { t } = useTranslation();
  const {
    input_tokens = 0,
    output_tokens = 0,
    cache_read_tokens = 0,
    cost,
  } = useStatus(session).data?.usage ?? {};
  return (
    <Stack gap={4} px={12} pb={4} fz="sm">
      <Fact name={t("Input tokens")} value={compact(input_tokens)} />
      <Fact name={t("Output tokens")} value={compact(output_tokens)} />
      <Fact name={t("Cache hits")} value={percent(cache_read_tokens / (input_tokens || 1))} />
      <Fact name={t("Cost")} value={cost == null ? "–" : dollars(cost)} />
    </Stack>
  );
}

function Fact({ name, value, colour }: { name: string; value: string; colour?: string }) {
  return (
    <Group gap={8} wrap="nowrap">
      {colour && <ColorSwatch size={9} color={colour} withShadow={false} />}
      <span className="grow">{name.charAt(0).toUpperCase() + name.slice(1)}</span>
      <span className="dim">{value}</span>
    </Group>
  );
}
