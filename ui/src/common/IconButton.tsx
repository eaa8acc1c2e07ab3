import { ActionIcon, Tooltip, type ActionIconProps, type ElementProps } from "@mantine/core";
import { IconCheck, IconCopy, type Icon } from "@tabler/icons-react";
import { useState, type Ref } from "react";
import { useTranslation } from "react-i18next";
import { report } from "../api/queries";

interface Props extends ActionIconProps, ElementProps<"button", keyof ActionIconProps> {
  icon: Icon;
  label: string;
  ref?: Ref<HTMLButtonElement>;
}

export function IconButton({ icon: Shape, label, ...rest }: Props) {
  return (
    <Tooltip label={label}>
      <ActionIcon
        variant="subtle"
        color="gray"
        c={rest.variant ? undefined : "dimmed"}
        size={26}
        aria-label={label}
        {...rest}
      >
        <Shape size={16} />
      </ActionIcon>
    </Tooltip>
  );
}

export function CopyButton({ text }: { text: string }) {
  const { t } = useTranslation();
  const [isCopied, setCopied] = useState(false);
  async function copy() {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(() => setCopied(false), 1500);
  }
  // A page on plain HTTP has a clipboard only on localhost.
  return (
    isSecureContext && (
      <IconButton
        icon={isCopied ? IconCheck : IconCopy}
        label={t("Copy")}
        onClick={() => copy().catch(report)}
      />
    )
  );
}
