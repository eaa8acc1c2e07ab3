import { Menu, Text, TextInput } from "@mantine/core";
import { IconCheck, IconChevronDown } from "@tabler/icons-react";
import type { TFunction } from "i18next";
import type { ReactNode } from "react";
import { useTranslation } from "react-i18next";
import { api, dataOf, type Api } from "../api/client";
import { queryClient, useAction } from "../api/queries";
import { bytes } from "../common/format";
import { DialogForm, openForm, useFields } from "../common/forms";
import { fromServer } from "../i18n/server";
import { useAgents, useModels } from "../shell/workspace";
import { useSession, useStatus } from "./session";

export function modes(t: TFunction) {
  return [
    { value: "plan", label: t("Plan"), hint: t("Reads only, and proposes a plan") },
    { value: "ask", label: t("Ask"), hint: t("Asks before anything but reading") },
    { value: "smart", label: t("Smart"), hint: t("Also runs read-only commands") },
    { value: "auto", label: t("Auto"), hint: t("Edits, and runs commands in a sandbox") },
  ] as const;
}

async function choose(session_id: string, body: Api["Picks"]) {
  const status = await dataOf(
    api.PATCH("/api/sessions/{session_id}/status", { params: { path: { session_id } }, body }),
  );
  queryClient.setQueryData(["status", session_id], status);
}

/** Without its provider, unless the rest would say nothing. */
function shortName(model: string) {
  return model.endsWith("/default") ? model : model.split("/").pop();
}

export function Pickers() {
  const { t } = useTranslation();
  const { session } = useSession();
  const status = useStatus(session).data;
  const agents = useAgents().data;
  const pick = useAction((picks: Api["Picks"]) => choose(session, picks)).mutate;
  if (!status) return <span className="grow" />;
  return (
    <div className="grow pickers">
      <Picker label={t("Agent")} value={status.agent}>
        {agents?.map(({ name, origin, fields: { description }, error }) => (
          <Option
            key={name}
            label={name}
            hint={
              error || origin === "built-in"
                ? fromServer(error || description || "")
                : (description ?? "")
            }
            current={name === status.agent}
            onClick={() => pick({ agent: name })}
          />
        ))}
      </Picker>
      <Picker label={t("Model")} value={shortName(status.model) || t("No model")}>
        <ModelOptions status={status} pick={pick} />
      </Picker>
      <Picker
        label={t("Mode")}
        value={modes(t).find(({ value }) => value === status.mode)?.label ?? t("Unrestricted")}
      >
        {modes(t).map(({ value, label, hint }) => (
          <Option
            key={value}
            label={label}
            hint={hint}
            current={value === status.mode}
            onClick={() => pick({ mode: value })}
          />
        ))}
      </Picker>
    </div>
  );
}

function ModelOptions({
  status,
  pick,
}: {
  status: Api["Status"];
  pick: (picks: Api["Picks"]) => void;
}) {
  const { t } = useTranslation();
  const models = useModels();
  const tiers = { fast: t("Fast"), balanced: t("Balanced"), deep: t("Deep") };
  const efforts = { low: t("Low"), medium: t("Medium"), high: t("High"), max: t("Max") };
  const download = (model: Api["ModelOption"]) =>
    model.downloaded === false ? t("Downloads {{size}}.", { size: bytes(model.size ?? 0) }) : "";
  return (
    <>
      <Menu.Label>{t("Tier")}</Menu.Label>
      <div className="menu-choices">
        {Object.entries(tiers).map(([model, label]) => (
          <Menu.Item key={model} onClick={() => pick({ model })}>
            {label}
          </Menu.Item>
        ))}
      </div>
      <Menu.Label>{t("Reasoning effort")}</Menu.Label>
      <div className="menu-choices">
        {Object.entries(efforts).map(([effort, label]) => (
          <Menu.Item
            key={effort}
            aria-current={effort === status.effort}
            onClick={() => pick({ effort: effort as keyof typeof efforts })}
          >
            {label}
          </Menu.Item>
        ))}
      </div>
      <Menu.Label>{models.error?.message ?? (models.data ? t("Model") : t("Loading"))}</Menu.Label>
      {models.data
        ?.filter((model) => model.fits !== false)
        .map((model) => (
          <Option
            key={model.name}
            label={model.name}
            hint={`${download(model)} ${fromServer(model.detail)}`}
            current={model.name === status.model}
            onClick={() => pick({ model: model.name })}
          />
        ))}
      <Menu.Item
        onClick={() =>
          openForm(t("Another model…"), <OtherModel session={status.session_id} />, "md")
        }
      >
        {t("Another model…")}
      </Menu.Item>
    </>
  );
}

function OtherModel({ session }: { session: string }) {
  const { t } = useTranslation();
  const { values, bind } = useFields({ model: "" });
  return (
    <DialogForm verb={t("Use")} save={() => choose(session, { model: values.model.trim() })}>
      <TextInput
        data-autofocus
        required
        label={t("Model")}
        placeholder="provider/model"
        {...bind("model")}
      />
    </DialogForm>
  );
}

function Picker({ label, value, children }: { label: string; value: string; children: ReactNode }) {
  return (
    <Menu position="top-start" width={320}>
      <Menu.Target>
        <button className="picker" aria-label={`${label}: ${value}`} title={label}>
          <span className="clip">{value}</span>
          <IconChevronDown size={12} />
        </button>
      </Menu.Target>
      <Menu.Dropdown mah="60vh" style={{ overflowY: "auto" }}>
        {children}
      </Menu.Dropdown>
    </Menu>
  );
}

function Option({
  label,
  hint,
  current,
  onClick,
}: {
  label: string;
  hint?: string;
  current: boolean;
  onClick: () => void;
}) {
  return (
    <Menu.Item
      aria-current={current}
      rightSection={current && <IconCheck size={14} className="accent" />}
      onClick={onClick}
    >
      {label}
      <Text size="xs" c="dimmed" lineClamp={2}>
        {hint}
      </Text>
    </Menu.Item>
  );
}

export function RunningJobs() {
  const { t } = useTranslation();
  const { session, path } = useSession();
  const jobs = useStatus(session).data?.jobs ?? [];
  const stop = useAction((job_id: string) =>
    api.DELETE("/api/sessions/{session_id}/jobs/{job_id}", {
      params: { path: { ...path, job_id } },
    }),
  );
  return jobs.map(({ id, command, urls }) => (
    <Picker key={id} label={t("Running")} value={t("Job {{id}}", { id })}>
      <Menu.Label className="mono wrap">{command}</Menu.Label>
      {urls.map((url) => (
        <Menu.Item key={url} component="a" href={url} target="_blank" rel="noreferrer">
          {url}
        </Menu.Item>
      ))}
      <Menu.Item onClick={() => stop.mutate(id)}>{t("Stop")}</Menu.Item>
    </Picker>
  ));
}
