import { Group, Select, TagsInput, Textarea, TextInput } from "@mantine/core";
import { t } from "i18next";
import { api, dataOf } from "../api/client";
import { asOptions, changesBetween, DialogForm, openForm, useFields } from "../common/forms";
import { useAgents, useGo, useView, useWorkspace } from "../shell/workspace";
import { scopeNames, useItemActions, useTags, type Item } from "./knowledge";

export function openItemForm(item?: Item) {
  openForm(item ? t("Edit knowledge") : t("Add knowledge"), <ItemForm item={item} />);
}

function ItemForm({ item }: { item?: Item }) {
  const { path } = useWorkspace();
  const go = useGo();
  const { edit } = useItemActions(item?.id);
  const openSession = useView((view) => view.session);
  const {
    text = "",
    scope = "project",
    tags = [],
    guards = [],
    about = "",
    agent = "",
    session = "",
  } = item ?? ({} as Partial<Item>);
  const before = { text, scope, tags, guards, about, agent, session };
  const { values, bind } = useFields(before);
  const agents = useAgents().data?.map(({ name }) => name);
  const knownTags = useTags().data?.map(({ name }) => name);

  async function save() {
    const body = {
      ...values,
      agent: values.scope === "agent" ? values.agent : "",
      session: values.scope === "session" ? session || openSession : "",
    };
    const saved = await dataOf(
      item
        ? edit(changesBetween<typeof body>(before, body))
        : api.POST("/api/workspaces/{workspace_id}/knowledge", { params: { path }, body }),
    );
    go.centre({ page: "item", id: saved.id as string });
  }

  return (
    <DialogForm save={save}>
      <Textarea
        data-autofocus
        required
        autosize
        minRows={3}
        maxRows={12}
        label={t("Text")}
        {...bind("text")}
      />
      <Group grow>
        <Select label={t("Scope")} data={asOptions(scopeNames())} {...bind("scope")} />
        {values.scope === "agent" && (
          <Select required label={t("Agent")} data={agents} {...bind("agent")} />
        )}
      </Group>
      <TagsInput
        label={t("Tags")}
        data={knownTags}
        limit={8}
        openOnFocus={false}
        {...bind("tags")}
      />
      <TextInput
        label={t("About a file or folder")}
        description={t("It is marked outdated when that changes.")}
        placeholder="src/billing.py"
        {...bind("about")}
      />
      <TagsInput
        label={t("Guards")}
        description={t("Calls that match are refused. Press Enter after each.")}
        placeholder="command(npm *)"
        splitChars={[]}
        {...bind("guards")}
      />
    </DialogForm>
  );
}
