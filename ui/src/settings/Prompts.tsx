import { Button } from "@mantine/core";
import { useTranslation } from "react-i18next";
import { api, type Api } from "../api/client";
import { useApi } from "../api/queries";
import { DialogForm, openForm, useFields } from "../common/forms";
import { Loaded } from "../common/states";
import { useWorkspace } from "../shell/workspace";
import { Entry, MarkdownInput, Part } from "./parts";

export function Prompts() {
  const { t } = useTranslation();
  const { id, path } = useWorkspace();
  const prompts = useApi(["settings", id, "prompts"], () =>
    api.GET("/api/workspaces/{workspace_id}/prompts", { params: { path } }),
  );
  return (
    <Part
      title={t("Prompt files")}
      hint={t("Sent with every request, as are AGENTS.md and CLAUDE.md.")}
    >
      <Loaded query={prompts}>
        {(rows) =>
          rows.map((prompt) => {
            const name = prompt.is_global ? t("All my workspaces") : t("This workspace");
            return (
              <div key={name} className="card">
                <Entry name={name} detail={prompt.path}>
                  <Button
                    variant="default"
                    onClick={() => openForm(name, <PromptForm prompt={prompt} />, "xl")}
                  >
                    {t("Edit")}
                  </Button>
                </Entry>
                {prompt.text.trim() ? (
                  <div className="output" tabIndex={0}>
                    {prompt.text}
                  </div>
                ) : (
                  <div className="output dim">{t("Empty")}</div>
                )}
              </div>
            );
          })
        }
      </Loaded>
    </Part>
  );
}

function PromptForm({ prompt: { text, is_global } }: { prompt: Api["PromptRow"] }) {
  const { t } = useTranslation();
  const { path } = useWorkspace();
  const { values, bind } = useFields({ text });
  return (
    <DialogForm
      save={() =>
        api.PUT("/api/workspaces/{workspace_id}/prompts", {
          params: { path },
          body: { text: values.text, was: text, is_global },
        })
      }
    >
      <MarkdownInput label={t("Prompt")} {...bind("text")} />
    </DialogForm>
  );
}
