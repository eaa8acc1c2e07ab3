import "./knowledge.css";

import { Button, Group, Select } from "@mantine/core";
import { IconBrain, IconChartDots3, IconInbox, IconPlus, IconSearchOff } from "@tabler/icons-react";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { Virtuoso } from "react-virtuoso";
import { compact } from "../common/format";
import { asOptions } from "../common/forms";
import { IconButton } from "../common/IconButton";
import { moveFocus } from "../common/keys";
import { SearchBox } from "../common/SearchBox";
import { Prose } from "../common/Prose";
import { Empty, Loaded } from "../common/states";
import { useGo, useView } from "../shell/workspace";
import { openItemForm } from "./ItemForm";
import { scopeNames, useItems, useTags, type Filter, type Item } from "./knowledge";
import { Marks } from "./Marks";

export function KnowledgeList() {
  const { t } = useTranslation();
  const go = useGo();
  const [filter, setFilter] = useState<Filter>({});
  const items = useItems(filter);
  const waiting = useItems({ kind: "waiting" }).data?.pages[0]?.total ?? 0;
  const tags = useTags()
    .data?.filter((tag) => tag.items > 0)
    .map((tag) => tag.name);
  const kinds = { stated: t("Stated"), observed: t("Observed"), guarded: t("Guarded") };
  const narrows = (name: keyof Filter, label: string) => ({
    size: "xs",
    clearable: true,
    placeholder: label,
    "aria-label": label,
    comboboxProps: { width: 180, position: "bottom-start" as const },
    clearSectionMode: "clear" as const,
    clearButtonProps: { "aria-label": t("Clear") },
    onChange: (value: string | null) => setFilter({ ...filter, [name]: value ?? undefined }),
  });
  return (
    <div className="column" onKeyDown={moveFocus}>
      <div className="bar">
        <h2>{t("Knowledge")}</h2>
        <span className="grow dim small">
          {items.data && compact(items.data.pages[0]?.total ?? 0)}
        </span>
        {filter.tag && (
          <IconButton
            icon={IconChartDots3}
            label={t("Show this tag's graph")}
            onClick={() => go.centre({ page: "tag", tag: filter.tag as string })}
          />
        )}
        <IconButton icon={IconPlus} label={t("Add knowledge")} onClick={() => openItemForm()} />
      </div>
      <SearchBox
        label={t("Search knowledge")}
        onSearch={(search) => setFilter({ ...filter, search })}
      />
      <Group grow gap={4} px={8} pb={6} wrap="nowrap">
        <Select {...narrows("in_scope", t("Scope"))} data={asOptions(scopeNames())} />
        <Select {...narrows("kind", t("Kind"))} data={asOptions(kinds)} />
        <Select
          {...narrows("tag", t("Tag"))}
          data={tags}
          searchable
          limit={100}
          nothingFoundMessage={t("Nothing found")}
        />
      </Group>
      {!!waiting && (
        <button data-row className="row accent" onClick={() => go.centre({ page: "review" })}>
          <IconInbox size={15} />
          <span className="grow">{t("Review queue")}</span>
          {compact(waiting)}
        </button>
      )}
      <Loaded query={items}>
        {({ pages }) => (
          <>
            {pages[0]?.notices.map((notice) => (
              <p key={notice} className="note wrap">
                <Prose text={notice} />
              </p>
            ))}
            {pages[0]?.total ? (
              <Virtuoso
                className="grow"
                tabIndex={-1}
                data={pages.flatMap((page) => page.items)}
                increaseViewportBy={300}
                endReached={() => items.hasNextPage && items.fetchNextPage()}
                itemContent={(_, item) => <Row item={item} />}
              />
            ) : Object.values(filter).some(Boolean) ? (
              <Empty icon={IconSearchOff} title={t("Nothing found")} />
            ) : (
              <Empty
                icon={IconBrain}
                title={t("Nothing is known yet")}
                hint={t("Tell the assistant to remember something, or add it here.")}
              >
                <Button variant="default" onClick={() => openItemForm()}>
                  {t("Add knowledge")}
                </Button>
              </Empty>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}

function Row({ item }: { item: Item }) {
  const go = useGo();
  const isCurrent = useView(({ centre }) => centre.page === "item" && centre.id === item.id);
  return (
    <button
      data-row
      className="row item"
      aria-current={isCurrent}
      onClick={() => go.centre({ page: "item", id: item.id as string })}
    >
      <span className="item-text">{item.text}</span>
      <span className="marks">
        <Marks item={item} />
      </span>
    </button>
  );
}
