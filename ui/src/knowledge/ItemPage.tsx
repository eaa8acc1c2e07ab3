import { Button, Group, Stack } from "@mantine/core";
import { IconPencil, IconTrash, IconUsers } from "@tabler/icons-react";
import { useTranslation } from "react-i18next";
import { useAction } from "../api/queries";
import { dateTime } from "../common/format";
import { confirm } from "../common/forms";
import { Callout, Loaded } from "../common/states";
import { useGo } from "../shell/workspace";
import { Graph } from "./Graph";
import { openItemForm } from "./ItemForm";
import { isWaiting, useDetail, useItemActions, type Item } from "./knowledge";
import { Links } from "./Links";
import { Marks } from "./Marks";
import { Proposal } from "./ReviewQueue";

export function ItemPage({ id }: { id: string }) {
  const { t } = useTranslation();
  const go = useGo();
  const detail = useDetail(id);
  return (
    <Loaded query={detail}>
      {({ item, history, linked }) => (
        <div className="item-page">
          <Stack gap="md" className="item-facts">
            <h2 className="wrap">{item.text}</h2>
            <div className="marks">
              <Marks item={item} />
              {item.tags?.map((tag) => (
                <button
                  key={tag}
                  className="link small"
                  onClick={() => go.centre({ page: "tag", tag })}
                >
                  #{tag}
                </button>
              ))}
            </div>
            <Actions item={item} />
            {isWaiting(item) && (
              <div className="card review">
                <Proposal item={item} />
              </div>
            )}
            <Facts item={item} />
            <Links item={item} linked={linked} />
            {history.length > 0 && (
              <section>
                <h3 className="heading">{t("History")}</h3>
                {history.map((old) => (
                  <div key={old.id} className="earlier wrap">
                    {old.text}
                    <div className="dim small">{dateTime(old.updated_at ?? 0)}</div>
                  </div>
                ))}
              </section>
            )}
          </Stack>
          <Graph around={{ id }} />
        </div>
      )}
    </Loaded>
  );
}

function Actions({ item }: { item: Item }) {
  const { t } = useTranslation();
  const go = useGo();
  const { act, edit, forget } = useItemActions(item.id);
  const renew = useAction(() => edit({ about: item.about }));
  const canShare =
    item.active && item.stated && !item.file && ["project", "agent"].includes(item.scope ?? "");
  const remove = () =>
    confirm(t("Forget this?"), item.text, t("Forget"), () =>
      forget().then(() => go.centre({ page: "chat" })),
    );
  return (
    <>
      <Group gap={6}>
        {item.active && (
          <Button
            variant="default"
            leftSection={<IconPencil size={14} />}
            onClick={() => openItemForm(item)}
          >
            {t("Edit")}
          </Button>
        )}
        {canShare && (
          <Button
            variant="default"
            leftSection={<IconUsers size={14} />}
            title={t("Moves it into a file that you can commit.")}
            onClick={() => act.mutate("share")}
          >
            {t("Share")}
          </Button>
        )}
        <Button
          variant="default"
          c="var(--bad)"
          leftSection={<IconTrash size={14} />}
          onClick={remove}
        >
          {t("Forget")}
        </Button>
      </Group>
      {item.outdated && item.active && (
        <Callout>
          <span className="grow wrap">
            {t("{{path}} has changed since this was written.", { path: item.about })}
          </span>
          <Button variant="default" size="compact-xs" onClick={() => renew.mutate()}>
            {t("It still holds")}
          </Button>
        </Callout>
      )}
    </>
  );
}

function Facts({ item }: { item: Item }) {
  const { t } = useTranslation();
  const go = useGo();
  const { source = "user", session, quote } = item.origin ?? {};
  const sources: Record<string, string> = {
    user: t("You"),
    extraction: t("Drawn from a conversation"),
    offer: t("Drawn from a conversation"),
    compile: t("A file"),
    model: t("The assistant"),
    file: t("A file"),
    import: t("An import"),
    mcp: t("An MCP client"),
  };
  return (
    <dl className="facts">
      <dt>{t("Origin")}</dt>
      <dd>
        {sources[source] ?? source}{" "}
        {session && (
          <button className="link" onClick={() => go.session(session)}>
            {t("Open the conversation")}
          </button>
        )}
        {quote && <div className="dim wrap">“{quote}”</div>}
      </dd>
      {!!item.guards?.length && (
        <>
          <dt>{t("Guards")}</dt>
          <dd className="mono wrap">{item.guards.join("\n")}</dd>
        </>
      )}
      {item.about && (
        <>
          <dt>{t("About")}</dt>
          <dd className="mono">{item.about}</dd>
        </>
      )}
      {item.file && (
        <>
          <dt>{t("File")}</dt>
          <dd className="mono">{item.file}</dd>
        </>
      )}
      <dt>{t("Added")}</dt>
      <dd>{dateTime(item.created_at ?? 0)}</dd>
      <dt>{t("Recalled")}</dt>
      <dd>{t("{{count}} times", { count: item.uses ?? 0 })}</dd>
      {!!item.catches && (
        <>
          <dt>{t("Caught")}</dt>
          <dd>
            {t("{{count}} times", { count: item.catches })}
            <div className="mono wrap">{item.caught?.join("\n")}</div>
          </dd>
        </>
      )}
      {item.note && (
        <>
          <dt>{t("The model's note")}</dt>
          <dd className="wrap">{item.note}</dd>
        </>
      )}
      <dt>ID</dt>
      <dd className="mono">{item.id}</dd>
    </dl>
  );
}
