import {
  Badge,
  Button,
  Group,
  Switch,
  Textarea,
  TextInput,
  type TextareaProps,
} from "@mantine/core";
import { IconPencil, IconPlug, IconRefresh, IconTrash } from "@tabler/icons-react";
import { useTranslation } from "react-i18next";
import { api, dataOf, type Api } from "../api/client";
import { useAction, useApi } from "../api/queries";
import { Fold } from "../common/Fold";
import { plainOutput } from "../common/format";
import { confirm, DialogForm, LevelSelect, openForm, useFields } from "../common/forms";
import { IconButton } from "../common/IconButton";
import { Empty, Loaded } from "../common/states";
import { useWorkspace } from "../shell/workspace";
import { AddButton, Entry, Part } from "./parts";
import { changedVariables, hidden, readVariables } from "./variables";

const LIVE = { refetchInterval: 2000 };
const TONES: Partial<Record<Api["McpStatus"]["state"], string>> = {
  running: "good",
  failed: "bad",
  needs_login: "warn",
  untrusted: "warn",
};

function useServerParams({ agent, status }: Api["McpRow"]) {
  return { path: useWorkspace().path, query: { name: status.name, agent } };
}

export function Mcp() {
  const { t } = useTranslation();
  const { id, path } = useWorkspace();
  const servers = useApi(
    ["settings", id, "mcp"],
    () => api.GET("/api/workspaces/{workspace_id}/mcp", { params: { path } }),
    LIVE,
  );
  return (
    <Part
      title={t("MCP servers")}
      hint={t("More tools, from mcp.json. A server starts when it is first needed.")}
      action={
        <AddButton
          label={t("Add a server")}
          onClick={() => openForm(t("Add a server"), <NewServer />)}
        />
      }
    >
      <Loaded query={servers}>
        {(rows) =>
          rows.length ? (
            rows.map((row) => <Server key={row.status.source + row.status.name} row={row} />)
          ) : (
            <div className="card">
              <Empty icon={IconPlug} title={t("No servers yet")} />
            </div>
          )
        }
      </Loaded>
    </Part>
  );
}

function Server({ row }: { row: Api["McpRow"] }) {
  const { t } = useTranslation();
  const { name, state, target, error, source, tools = [], left_out = {} } = row.status;
  const params = useServerParams(row);
  const restart = useAction(() =>
    api.POST("/api/workspaces/{workspace_id}/mcp/restart", { params }),
  );
  const enable = useAction((on: boolean) =>
    api.PATCH("/api/workspaces/{workspace_id}/mcp", { params, body: { disabled: !on } }),
  );
  const login = useAction(() =>
    dataOf(api.POST("/api/workspaces/{workspace_id}/mcp/login", { params })),
  );
  const remove = () =>
    confirm(t("Delete {{name}}?", { name }), source, t("Delete"), () =>
      api.DELETE("/api/workspaces/{workspace_id}/mcp", { params }),
    );
  const states = {
    idle: t("Idle"),
    starting: t("Starting"),
    running: t("Running"),
    needs_login: t("Needs a login"),
    failed: t("Failed"),
    disabled: t("Off"),
    untrusted: t("Not trusted"),
  };
  const badges = (
    <>
      <Badge c={`var(--${TONES[state] ?? "dim"})`}>{states[state]}</Badge>
      {row.agent && (
        <Badge>
          {t("Agent")}: {row.agent}
        </Badge>
      )}
    </>
  );
  const loginPage = /^https?:/.test(login.data?.url ?? "") && login.data?.url;
  if (state === "untrusted")
    return (
      <div className="card">
        <Entry name={name} badge={badges} detail={source} />
      </div>
    );
  return (
    <div className="card">
      <Entry name={name} badge={badges} detail={target} problem={error}>
        {state === "needs_login" && !loginPage && (
          <Button loading={login.isPending} onClick={() => login.mutate()}>
            {t("Sign in")}
          </Button>
        )}
        {state !== "running" && loginPage && (
          <Button
            component="a"
            href={loginPage}
            target="_blank"
            rel="noopener noreferrer"
            onClick={() => setTimeout(login.reset)}
          >
            {t("Open the login page")}
          </Button>
        )}
        {state !== "disabled" && (
          <IconButton
            icon={IconRefresh}
            label={t("Restart")}
            loading={restart.isPending}
            onClick={() => restart.mutate()}
          />
        )}
        <IconButton
          icon={IconPencil}
          label={t("Edit")}
          onClick={() => openForm(name, <EditServer row={row} />)}
        />
        {!row.agent && <IconButton icon={IconTrash} label={t("Delete")} onClick={remove} />}
        <Switch
          size="xs"
          ml={4}
          aria-label={t("In use")}
          checked={state !== "disabled"}
          onChange={(event) => enable.mutate(event.target.checked)}
        />
      </Entry>
      <Fold title={`${t("Tools")} · ${tools.length}`}>
        {tools.map((tool) => (
          <Entry key={tool.name} name={tool.name} detail={tool.description} />
        ))}
        {Object.entries(left_out).map(([tool, why]) => (
          <Entry key={tool} name={tool} problem={why} />
        ))}
      </Fold>
      <Fold title={t("Log")}>
        <Log row={row} />
      </Fold>
    </div>
  );
}

function Log({ row }: { row: Api["McpRow"] }) {
  const { t } = useTranslation();
  const params = useServerParams(row);
  const log = useApi(
    ["settings", "mcp log", params],
    () => api.GET("/api/workspaces/{workspace_id}/mcp/log", { params }),
    LIVE,
  );
  return (
    <Loaded query={log}>
      {({ text }) => (
        <div className="output live" tabIndex={0}>
          <div>{plainOutput(text) || t("Empty")}</div>
        </div>
      )}
    </Loaded>
  );
}

function NewServer() {
  const { t } = useTranslation();
  const { path } = useWorkspace();
  const { values, bind } = useFields({ name: "", target: "", lines: "", is_global: false });

  async function save() {
    await api.POST("/api/workspaces/{workspace_id}/mcp", {
      params: { path },
      body: {
        name: values.name.trim(),
        target: values.target,
        is_global: values.is_global,
        variables: readVariables(values.lines),
      },
    });
  }

  return (
    <DialogForm save={save}>
      <Group grow>
        <TextInput data-autofocus required label={t("Name")} {...bind("name")} />
        <LevelSelect {...bind("is_global")} />
      </Group>
      <TextInput
        required
        label={t("Command or URL")}
        placeholder="uvx mcp-server-git"
        {...bind("target")}
      />
      <Variables target={values.target} {...bind("lines")} />
    </DialogForm>
  );
}

function EditServer({ row }: { row: Api["McpRow"] }) {
  const { t } = useTranslation();
  const params = useServerParams(row);
  const { values, bind } = useFields({ target: row.status.target, lines: hidden(row.variables) });

  async function save() {
    const target = values.target === row.status.target ? undefined : values.target;
    const variables = changedVariables(row.variables, values.lines);
    await api.PATCH("/api/workspaces/{workspace_id}/mcp", { params, body: { target, variables } });
  }

  return (
    <DialogForm save={save}>
      <TextInput
        data-autofocus
        required
        label={t("Command or URL")}
        description={row.status.source}
        {...bind("target")}
      />
      <Variables target={values.target} {...bind("lines")} />
      {row.variables.length > 0 && (
        <span className="dim small">
          {t("A hidden value is kept. Delete a line to remove it.")}
        </span>
      )}
    </DialogForm>
  );
}

function Variables({ target, ...field }: { target: string } & TextareaProps) {
  const { t } = useTranslation();
  return (
    <Textarea
      autosize
      minRows={2}
      spellCheck={false}
      label={/^\s*https?:/.test(target) ? t("Headers") : t("Environment")}
      description={t("NAME=value, one a line. Secrets go to a .env file that git ignores.")}
      {...field}
    />
  );
}
