import { Autocomplete, Badge, Button, TextInput } from "@mantine/core";
import { IconPencil, IconTrash } from "@tabler/icons-react";
import { useTranslation } from "react-i18next";
import { api, dataOf, type Api } from "../api/client";
import { announce } from "../api/queries";
import { confirm, DialogForm, LevelSelect, openForm, useFields } from "../common/forms";
import { IconButton } from "../common/IconButton";
import { Loaded } from "../common/states";
import { fromServer } from "../i18n/server";
import { useModels, useModelSettings, useWorkspace } from "../shell/workspace";
import { ModelForm } from "./ModelForm";
import { PlanLogin } from "./PlanLogin";
import { AddButton, AwaitsTrust, Entry, Origin, Part } from "./parts";

export function Models() {
  const { t } = useTranslation();
  const { path } = useWorkspace();
  const settings = useModelSettings();
  const removeModel = ({ name, is_global }: Api["NamedModel"]) =>
    confirm(
      t("Delete {{name}}?", { name }),
      name === settings.data?.chosen
        ? t("It is the default model. You will have to choose another.")
        : t("It is removed from config.json."),
      t("Delete"),
      () =>
        api.DELETE("/api/workspaces/{workspace_id}/named-models", {
          params: { path, query: { name, is_global } },
        }),
    );
  const removeKey = ({ variable, source }: Api["KeyRow"]) =>
    confirm(t("Delete {{name}}?", { name: variable }), source, t("Delete"), () =>
      api.DELETE("/api/workspaces/{workspace_id}/keys/{variable}", {
        params: { path: { ...path, variable } },
      }),
    );
  return (
    <Loaded query={settings}>
      {({ default: name, problem, entries, providers, keys, plan }) => (
        <>
          <Part
            title={t("Default model")}
            hint={t("Used unless a conversation or an agent picks another.")}
          >
            <div className="card">
              <Entry name={name || t("No model")} problem={problem}>
                <Button
                  variant="default"
                  onClick={() => openForm(t("Default model"), <DefaultForm />)}
                >
                  {t("Change")}
                </Button>
              </Entry>
            </div>
          </Part>
          <Part
            title={t("Named models")}
            hint={t("Your own servers and endpoints, under models in config.json.")}
            action={
              <AddButton
                label={t("Add a model")}
                onClick={() => openForm(t("Add a model"), <ModelForm providers={providers} />)}
              />
            }
          >
            {entries.length > 0 && (
              <div className="card">
                {entries.map((model) => (
                  <Entry
                    key={`${model.is_global} ${model.name}`}
                    name={model.name}
                    badge={<Origin origin={model.is_global ? "user" : "workspace"} />}
                    detail={`${model.entry.provider}/${model.entry.model} ${model.entry.base_url ?? ""}`}
                  >
                    {model.awaits_trust && <AwaitsTrust />}
                    <IconButton
                      icon={IconTrash}
                      label={t("Delete")}
                      onClick={() => removeModel(model)}
                    />
                    <IconButton
                      icon={IconPencil}
                      label={t("Edit")}
                      onClick={() =>
                        openForm(model.name, <ModelForm providers={providers} model={model} />)
                      }
                    />
                  </Entry>
                ))}
              </div>
            )}
          </Part>
          <PlanLogin plan={plan} />
          <Part title={t("Keys")} hint={t("Saved in ~/.agents/.env, and never shown again.")}>
            <div className="card">
              {keys.map((key) => (
                <Entry
                  key={key.variable}
                  name={key.serves}
                  badge={key.source && <Badge c="var(--good)">{t("Is set")}</Badge>}
                  detail={[key.variable, key.source].filter(Boolean).join(" · ")}
                >
                  {key.removable && (
                    <IconButton
                      icon={IconTrash}
                      label={t("Delete")}
                      onClick={() => removeKey(key)}
                    />
                  )}
                  <Button
                    variant="default"
                    onClick={() =>
                      openForm(key.variable, <KeyForm variable={key.variable} />, "md")
                    }
                  >
                    {key.source ? t("Replace") : t("Set")}
                  </Button>
                </Entry>
              ))}
            </div>
          </Part>
        </>
      )}
    </Loaded>
  );
}

function DefaultForm() {
  const { t } = useTranslation();
  const { path } = useWorkspace();
  const { values, bind } = useFields({ name: "", is_global: true });
  const known = [...new Set(useModels().data?.map(({ name }) => name))];
  const save = async () =>
    announce(
      fromServer(
        (
          await dataOf(
            api.PUT("/api/workspaces/{workspace_id}/default-model", {
              params: { path },
              body: values,
            }),
          )
        ).text,
      ),
    );
  return (
    <DialogForm save={save}>
      <Autocomplete
        data-autofocus
        required
        label={t("Model")}
        placeholder="provider/model"
        data={known}
        {...bind("name")}
      />
      <LevelSelect {...bind("is_global")} />
    </DialogForm>
  );
}

function KeyForm({ variable }: { variable: string }) {
  const { t } = useTranslation();
  const { path } = useWorkspace();
  const { values, bind } = useFields({ value: "" });
  return (
    <DialogForm
      save={() =>
        api.PUT("/api/workspaces/{workspace_id}/keys/{variable}", {
          params: { path: { ...path, variable } },
          body: values,
        })
      }
    >
      <TextInput
        data-autofocus
        required
        type="password"
        autoComplete="off"
        label={t("Key")}
        {...bind("value")}
      />
    </DialogForm>
  );
}
