import { Badge } from "@mantine/core";
import { IconShield } from "@tabler/icons-react";
import { useTranslation } from "react-i18next";
import { scopeNames, type Item } from "./knowledge";

export function Marks({ item }: { item: Item }) {
  const { t } = useTranslation();
  return (
    <>
      <Badge component="span">
        {scopeNames()[item.scope ?? "project"]}
        {item.agent && `: ${item.agent}`}
      </Badge>
      {!item.stated && (
        <Badge component="span" c="dimmed">
          {t("Observed")}
        </Badge>
      )}
      {!!item.guards?.length && (
        <Badge component="span" c="var(--accent)" leftSection={<IconShield size={11} />}>
          {t("Guarded")}
        </Badge>
      )}
      {item.file && <Badge component="span">{t("Shared")}</Badge>}
      {item.outdated && (
        <Badge component="span" c="var(--warn)">
          {t("Outdated")}
        </Badge>
      )}
      {!item.active && (
        <Badge component="span" c="var(--bad)">
          {t("Superseded")}
        </Badge>
      )}
    </>
  );
}
