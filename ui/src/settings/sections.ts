import {
  IconAdjustments,
  IconChartBar,
  IconCpu,
  IconFileText,
  IconPlug,
  IconRobot,
  IconShieldLock,
  IconSlash,
  type Icon,
} from "@tabler/icons-react";
import type { TFunction } from "i18next";
import type { Section } from "../shell/store";

export function sections(t: TFunction): { section: Section; label: string; icon: Icon }[] {
  return [
    { section: "agents", label: t("Agents"), icon: IconRobot },
    { section: "commands", label: t("Commands"), icon: IconSlash },
    { section: "prompts", label: t("Prompt files"), icon: IconFileText },
    { section: "mcp", label: t("MCP servers"), icon: IconPlug },
    { section: "models", label: t("Models and keys"), icon: IconCpu },
    { section: "permissions", label: t("Permissions"), icon: IconShieldLock },
    { section: "usage", label: t("Usage"), icon: IconChartBar },
    { section: "general", label: t("Trust and general"), icon: IconAdjustments },
  ];
}
