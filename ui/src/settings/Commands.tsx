import { Badge, Group, TextInput } from "@mantine/core";
import { IconCopy, IconPencil, IconTrash } from "@tabler/icons-react";
import { useTranslation } from "react-i18next";
import { api, type Api } from "../api/client";
import { useApi } from "../api/queries";
import { confirm, DialogForm, LevelSelect, openForm, useFields } from "../common/forms";
import { IconButton } from "../common/IconButton";
import { Loaded } from "../common/states";
import { useWorkspace } from "../shell/workspace";
import { AddButton, Entry, MarkdownInput, Origin, Part } from "./parts";

const isOwn = (command?: Api["CommandRow"]) =>
  ["user", "workspace", "agent"].includes(command?.origin ?? "");

export function Commands() {
  const { t } = useTranslation();
  const { id, path } = useWorkspace();
  const commands = useApi(["settings", id, "commands"], () =>
    api.GET("/api/workspaces/{workspace_id}/commands", { params: { path } }),
  );
  const edit = (command?: Api["CommandRow"]) =>
    openForm(
      isOwn(command) ? `/${command?.name}` : t("New command"),
      <CommandForm command={command} />,
      "xl",
    );
  const remove = ({ name, origin, agent, path: file }: Api["CommandRow"]) =>
    confirm(t("Delete {{name}}?", { name: `/${name}` }), file, t("Delete"), () =>
      api.DELETE("/api/workspaces/{workspace_id}/commands/{name}", {
        params: { path: { ...path, name }, query: { is_global: origin === "user", agent } },
      }),
    );
  return (
    <Part
      title={t("Commands")}
      hint={t("Prompts that you send with /name, in .agents/commands/.")}
      action={<AddButton label={t("New command")} onClick={() => edit()} />}
    >
      <Loaded query={commands}>
        {(rows) => (
          <div className="card">
            {rows.map((command) => (
              <Entry
                key={command.path}
                name={`/${command.name}`}
                badge={
                  command.agent ? (
                    <Badge>
                      {t("Agent")}: {command.agent}
                    </Badge>
                  ) : (
                    <Origin origin={command.origin} />
                  )
                }
                detail={command.description}
                problem={command.error}
              >
                {isOwn(command) && (
                  <IconButton
                    icon={IconTrash}
                    label={t("Delete")}
                    onClick={() => remove(command)}
                  />
                )}
                <IconButton
                  icon={isOwn(command) ? IconPencil : IconCopy}
                  label={isOwn(command) ? t("Edit") : t("Edit a copy")}
                  onClick={() => edit(command)}
                />
              </Entry>
            ))}
          </div>
        )}
      </Loaded>
    </Part>
  );
}

function CommandForm({ command }: { command?: Api["CommandRow"] }) {
  const { t } = useTranslation();
  const { path } = useWorkspace();
  const { values, bind } = useFields({
    name: command?.name ?? "",
    is_global: command?.origin === "user",
    text: command?.text ?? "",
  });
  const save = () =>
    api.PUT("/api/workspaces/{workspace_id}/commands/{name}", {
      params: { path: { ...path, name: values.name.trim().replace(/^\//, "") } },
      body: {
        text: values.text,
        is_global: values.is_global,
        agent: command?.agent,
        was: command && isOwn(command) ? command.text : "",
      },
    });
  return (
    <DialogForm save={save}>
      {!isOwn(command) && (
        <Group grow>
          <TextInput data-autofocus required label={t("Name")} {...bind("name")} />
          <LevelSelect {...bind("is_global")} />
        </Group>
      )}
      <MarkdownInput
        label={t("Prompt")}
        hint={t("$ARGUMENTS stands for what is typed after the name.")}
        {...bind("text")}
      />
    </DialogForm>
  );
}
