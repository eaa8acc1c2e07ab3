import { Button, Group, ScrollArea, Stack, TextInput } from "@mantine/core";
import { modals } from "@mantine/modals";
import { IconFolder } from "@tabler/icons-react";
import { keepPreviousData, useMutation } from "@tanstack/react-query";
import { t } from "i18next";
import { useRef, useState } from "react";
import { api, type Api } from "../api/client";
import { report, useApi, useTabs } from "../api/queries";
import { confirm, submits } from "../common/forms";
import { moveFocus } from "../common/keys";
import { openWorkspace } from "./workspace";

export function askForWorkspace() {
  modals.open({ title: t("Open a workspace"), size: "lg", children: <OpenWorkspace /> });
}

export function closeWorkspace(tab: Api["Tab"]) {
  const close = () =>
    api.DELETE("/api/workspaces/{workspace_id}", { params: { path: { workspace_id: tab.id } } });
  if (tab.running.length === 0) return void close().catch(report);
  confirm(
    t("Close {{name}}", { name: tab.name }),
    t("Its running turns will be stopped."),
    t("Stop and close"),
    close,
  );
}

function OpenWorkspace() {
  const [path, setPath] = useState("");
  const tabs = useTabs().data;
  const recent = useApi(["sessions", "folders"], () => api.GET("/api/recent-workspaces")).data;
  const open = useMutation({ mutationFn: openWorkspace, onSuccess: () => modals.closeAll() });
  const offered =
    recent?.filter((one) => one.includes(path) && !tabs?.some((tab) => tab.path === one)) ?? [];
  const folders = useApi(
    ["none", "folders", path],
    () => api.GET("/api/folders", { params: { query: { typed: path || "~/" } } }),
    { placeholderData: keepPreviousData },
  ).data;
  const box = useRef<HTMLInputElement>(null);

  function type(text: string) {
    setPath(text);
    open.reset();
    box.current?.focus();
  }

  return (
    <Stack gap="xs" onKeyDown={moveFocus}>
      <form onSubmit={submits(() => open.mutate(path))}>
        <Group align="start" gap="xs">
          <TextInput
            ref={box}
            data-autofocus
            autoComplete="off"
            spellCheck={false}
            data-row
            className="grow"
            aria-label={t("Folder")}
            placeholder="~/code/project"
            value={path}
            onChange={(event) => type(event.target.value)}
            error={open.error?.message}
          />
          <Button type="submit" size="sm" loading={open.isPending}>
            {t("Open")}
          </Button>
        </Group>
      </form>
      {offered.length > 0 && (
        <div>
          <h3 className="heading">{t("Recent")}</h3>
          {offered.map((folder) => (
            <button key={folder} data-row className="row" onClick={() => open.mutate(folder)}>
              <IconFolder size={15} className="dim" />
              <span className="clip">{folder}</span>
            </button>
          ))}
        </div>
      )}
      {!!folders?.length && (
        <div>
          <h3 className="heading">{t("Browse")}</h3>
          <ScrollArea.Autosize mah="40vh" type="auto" scrollbars="y">
            {folders.map((folder) => (
              <button key={folder} data-row className="row" onClick={() => type(folder)}>
                <IconFolder size={15} className="dim" />
                <span className="clip">{folder.split("/").at(-2)}</span>
              </button>
            ))}
          </ScrollArea.Autosize>
        </div>
      )}
    </Stack>
  );
}
