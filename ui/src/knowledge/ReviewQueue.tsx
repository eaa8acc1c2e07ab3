import { Button, Group, Stack } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { IconInbox } from "@tabler/icons-react";
import { useTranslation } from "react-i18next";
import { Prose } from "../common/Prose";
import { Empty, Loaded } from "../common/states";
import { openItemForm } from "./ItemForm";
import { useDetail, useItemActions, useItems, type Item } from "./knowledge";
import { Marks } from "./Marks";

export function ReviewQueue() {
  const { t } = useTranslation();
  const waiting = useItems({ kind: "waiting" });
  // A settled item leaves, and the next one moves under the pointer. Its buttons wait a moment.
  const [settled] = useDebouncedValue(waiting.data?.pages[0]?.total, 600);
  const hasMoved = settled !== undefined && settled !== waiting.data?.pages[0]?.total;
  return (
    <fieldset className="scroll plain" disabled={hasMoved}>
      <Loaded query={waiting}>
        {({ pages }) =>
          pages[0]?.total ? (
            <Stack gap="sm" className="page">
              <div className="dim">
                {t(
                  "The assistant noted these by itself. What you confirm counts as your own word.",
                )}
              </div>
              {pages
                .flatMap((page) => page.items)
                .map((item) => (
                  <div key={item.id} className="card review">
                    <div className="wrap">{item.text}</div>
                    <div className="marks">
                      <Marks item={item} />
                    </div>
                    <Proposal item={item} />
                  </div>
                ))}
              {waiting.hasNextPage && (
                <Button variant="default" onClick={() => waiting.fetchNextPage()}>
                  {t("Show more")}
                </Button>
              )}
            </Stack>
          ) : (
            <Empty icon={IconInbox} title={t("Nothing waits for review")} />
          )
        }
      </Loaded>
    </fieldset>
  );
}

export function Proposal({ item }: { item: Item }) {
  const { t } = useTranslation();
  const { act } = useItemActions(item.id);
  const replaced = useDetail(item.would_replace ?? "").data?.item.text;
  return (
    <>
      {!!item.proposed_guards?.length && (
        <div className="warn small wrap">
          {t("Would enforce: {{rules}}", { rules: item.proposed_guards.join(", ") })}
        </div>
      )}
      {item.trial && (
        <div className="dim small wrap">
          <Prose text={item.trial} />
        </div>
      )}
      {item.would_replace && (
        <div className="warn small wrap">
          {t("Would replace: {{text}}", { text: replaced ?? item.would_replace })}
        </div>
      )}
      <Group gap={6}>
        <Button loading={act.isPending} onClick={() => act.mutate("confirm")}>
          {t("Confirm")}
        </Button>
        {!item.file && (
          <Button variant="default" onClick={() => act.mutate("everywhere")}>
            {t("Keep in all projects")}
          </Button>
        )}
        <Button variant="default" onClick={() => openItemForm(item)}>
          {t("Edit")}
        </Button>
        <Button variant="default" onClick={() => act.mutate("decline")}>
          {item.stated ? t("Decline the proposal") : t("Forget")}
        </Button>
      </Group>
    </>
  );
}
