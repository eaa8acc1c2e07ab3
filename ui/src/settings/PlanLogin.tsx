import { Button, Group, TextInput } from "@mantine/core";
import { useState } from "react";
import { useTranslation } from "react-i18next";
import { create } from "zustand";
import { api, dataOf, type Api } from "../api/client";
import { announce, useAction } from "../api/queries";
import { submits } from "../common/forms";
import { fromServer } from "../i18n/server";
import { useWorkspace } from "../shell/workspace";
import { Entry, Part } from "./parts";

const PLAN = "/api/workspaces/{workspace_id}/plan";
const usePendingUrl = create(() => ""); // a sign-in goes on while another section is shown

export function PlanLogin({ plan }: { plan: Api["LoginStatus"] }) {
  const { t } = useTranslation();
  const params = { path: useWorkspace().path };
  const url = usePendingUrl();
  const [address, setAddress] = useState("");
  const signIn = useAction(async () => {
    setAddress("");
    usePendingUrl.setState((await dataOf(api.POST(PLAN, { params }))).url);
    const said = await dataOf(api.PUT(PLAN, { params })).finally(() => usePendingUrl.setState(""));
    announce(fromServer(said.text));
  });
  const paste = useAction(() => api.PATCH(PLAN, { params, body: { url: address } }));
  const signOut = useAction(async () =>
    announce(fromServer((await dataOf(api.DELETE(PLAN, { params }))).text)),
  );
  const state = plan.uses_plan
    ? t("Requests to its models count against your plan.")
    : t("Kenning was not allowed to use the plan.");
  return (
    <Part title={t("ChatGPT plan")} hint={t("Use the models of your plan, with no key.")}>
      <div className="card">
        {plan.is_signed_in ? (
          <Entry name={plan.email || "ChatGPT"} detail={state}>
            <Button
              variant="default"
              component="a"
              href={plan.usage_url}
              target="_blank"
              rel="noreferrer"
            >
              {t("Usage")}
            </Button>
            <Button variant="default" onClick={() => signOut.mutate()}>
              {t("Sign out")}
            </Button>
          </Entry>
        ) : (
          <Entry name={t("Not signed in")}>
            {url ? (
              <Button component="a" href={url} target="_blank" rel="noreferrer">
                {t("Open the login page")}
              </Button>
            ) : (
              <Button loading={signIn.isPending} onClick={() => signIn.mutate()}>
                {t("Continue with ChatGPT")}
              </Button>
            )}
          </Entry>
        )}
        {url && (
          <form onSubmit={submits(paste.mutate)}>
            <Group p={12} gap="xs" align="end">
              <TextInput
                className="grow"
                label={t("If the login ends on a page that does not load, paste its address here.")}
                value={address}
                onChange={(event) => setAddress(event.target.value)}
              />
              <Button type="submit" variant="default" disabled={!address}>
                {t("Sign in")}
              </Button>
            </Group>
          </form>
        )}
      </div>
    </Part>
  );
}
