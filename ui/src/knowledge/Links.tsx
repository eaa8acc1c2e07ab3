import { Radio, Select, Stack, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { IconPlus, IconX } from "@tabler/icons-react";
import { useTranslation } from "react-i18next";
import { api, type Api } from "../api/client";
import { useAction } from "../api/queries";
import { asOptions, DialogForm, openForm, useFields } from "../common/forms";
import { IconButton } from "../common/IconButton";
import { Callout, Loaded } from "../common/states";
import { useGo, useWorkspace } from "../shell/workspace";
import { linkNames, useItems, type Item } from "./knowledge";

const CANDIDATES = 8;

export function Links({ item, linked }: { item: Item; linked: Api["Neighbourhood"] }) {
  const { t } = useTranslation();
  const { path } = useWorkspace();
  const go = useGo();
  const unlink = useAction((body: Api["Edge"]) =>
    api.POST("/api/workspaces/{workspace_id}/knowledge/unlink", { params: { path }, body }),
  );
  const own = linked.edges.filter((edge) => [edge.source, edge.target].includes(item.id as string));
  return (
    <section>
      <div className="link-row">
        <h3 className="heading grow">{t("Links")}</h3>
        <IconButton
          icon={IconPlus}
          label={t("Add a link")}
          onClick={() => openForm(t("Add a link"), <LinkForm source={item.id as string} />)}
        />
      </div>
      {own.length === 0 && <div className="dim small">{t("None yet.")}</div>}
      {own.map((edge) => {
        const isOutgoing = edge.source === item.id;
        const other = isOutgoing ? edge.target : edge.source;
        return (
          <div key={JSON.stringify(edge)} className="link-row">
            <button className="row" onClick={() => go.centre({ page: "item", id: other })}>
              <span className="dim small verb">
                {isOutgoing ? `${linkNames()[edge.type]} →` : `← ${linkNames()[edge.type]}`}
              </span>
              <span className="clip">{linked.items.find((one) => one.id === other)?.text}</span>
            </button>
            <IconButton
              icon={IconX}
              label={t("Remove the link")}
              onClick={() => unlink.mutate(edge)}
            />
          </div>
        );
      })}
    </section>
  );
}

function LinkForm({ source }: { source: string }) {
  const { t } = useTranslation();
  const { path } = useWorkspace();
  const { values, bind } = useFields({
    type: "relates_to" as Api["Edge"]["type"],
    target: "",
    search: "",
  });
  const [search] = useDebouncedValue(values.search.trim(), 200);
  const found = useItems({ search });
  const listed = found.data?.pages[0]?.items.filter(({ id }) => id !== source).slice(0, CANDIDATES);
  const target = listed?.find(({ id }) => id === values.target);
  const guards = target?.guards;

  async function save() {
    if (!target) throw new Error(t("Choose the item to link to."));
    await api.POST("/api/workspaces/{workspace_id}/knowledge/link", {
      params: { path },
      body: { source, target: values.target, type: values.type },
    });
  }

  return (
    <DialogForm save={save} verb={values.type === "supersedes" ? t("Supersede it") : undefined}>
      <Select label={t("This item")} data={asOptions(linkNames())} {...bind("type")} />
      <TextInput
        data-autofocus
        type="search"
        aria-label={t("Search knowledge")}
        placeholder={t("Search knowledge")}
        {...bind("search")}
      />
      <Loaded query={found}>
        {() => (
          <Radio.Group aria-label={t("Knowledge")} {...bind("target")}>
            <Stack gap={8}>
              {listed?.map(({ id, text }) => (
                <Radio key={id} value={id} label={<span className="item-text">{text}</span>} />
              ))}
            </Stack>
          </Radio.Group>
        )}
      </Loaded>
      {values.type === "supersedes" && (
        <Callout>
          {[
            t("The item that you choose stops holding, until you remove this link."),
            guards?.length && t("That turns off: {{rules}}", { rules: guards.join(", ") }),
          ]
            .filter(Boolean)
            .join(" ")}
        </Callout>
      )}
    </DialogForm>
  );
}
