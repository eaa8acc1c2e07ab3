import "./tasks.css";

import { Button, Group, Text, Textarea } from "@mantine/core";
import { IconGitMerge } from "@tabler/icons-react";
import { useTranslation } from "react-i18next";
import { api, dataOf, hasStatus, type Api } from "../api/client";
import { announce, useAction, useApi } from "../api/queries";
import { send } from "../chat/session";
import { Diffs, DiffStat, LineReview } from "../common/Diff";
import { confirm, DialogForm, openForm, useFields } from "../common/forms";
import { PageBar } from "../common/PageBar";
import { Callout, Empty, LeftOut, Loaded } from "../common/states";
import { fromServer } from "../i18n/server";
import { useGo, useWorkspace, WATCHED } from "../shell/workspace";
import { dropComments, useComments } from "./comments";

/** All that a worktree would bring, to comment on, merge or discard. */
export default function Review({ name }: { name: string }) {
  const { t } = useTranslation();
  const { id, path } = useWorkspace();
  const go = useGo();
  const review = useApi(
    ["files", id, "worktree", name],
    () =>
      api.GET("/api/workspaces/{workspace_id}/worktrees/{name}", {
        params: { path: { ...path, name } },
      }),
    { ...WATCHED, gcTime: 0 },
  );
  const discard = () =>
    confirm(
      t("Discard {{name}}?", { name }),
      t("Its folder and its branch are removed, with all the work in them."),
      t("Discard"),
      async () => {
        const said = await dataOf(
          api.DELETE("/api/workspaces/{workspace_id}/worktrees/{name}", {
            params: { path: { ...path, name } },
          }),
        );
        dropComments(id, name);
        announce(fromServer(said.text), false);
        go.centre({ page: "tasks" });
      },
    );
  const isGone = hasStatus(review.error, 404);
  return (
    <>
      <PageBar title={review.data?.info.title || name}>
        {!isGone && (
          <Button variant="default" size="compact-xs" flex="none" c="var(--bad)" onClick={discard}>
            {t("Discard")}
          </Button>
        )}
      </PageBar>
      {isGone ? (
        <Empty icon={IconGitMerge} title={t("Nothing here waits to be merged")} />
      ) : (
        <Loaded keep query={review}>
          {(found) => <Changes review={found} />}
        </Loaded>
      )}
    </>
  );
}

function Changes({
  review: { info, diffs, left_out, ignored },
}: {
  review: Api["WorktreeReview"];
}) {
  const { t } = useTranslation();
  const { id, tab } = useWorkspace();
  const go = useGo();
  const comments = useComments(id, info.name, diffs);
  const isWorking = tab.running.includes(info.session_id ?? "");
  const files = info.conflicts.join(", ");

  const tell = useAction(async ({ text, onSent }: { text: string; onSent?: () => void }) => {
    const body = { workspace_id: id, worktree: info.name };
    const session = info.session_id || (await dataOf(api.POST("/api/sessions", { body }))).id;
    await send(session, text);
    onSent?.();
    return session;
  });
  const sendComments = () =>
    tell.mutate(
      {
        text: `${t("My comments on your changes:")}\n\n${comments.message}`,
        onSent: comments.dropSent,
      },
      { onSuccess: go.session },
    );
  const resolve = () =>
    tell.mutate(
      {
        text: t(
          "Merging has left conflicts, which git status lists. Resolve them so that both changes hold. Use git add or git rm for a file that has no markers.",
        ),
      },
      { onSuccess: go.session },
    );

  return (
    <div className="scroll">
      <div className="page worktree-review">
        <Group gap={8}>
          <span className="summary dim small wrap" title={info.path}>
            {t("Changed {{count}} files", { count: info.files })} <DiffStat {...info} /> ·{" "}
            {t("Click a line's number to comment on it.")}
          </span>
          <Button
            variant="default"
            disabled={!comments.count}
            loading={tell.isPending}
            onClick={sendComments}
          >
            {t("Send the comments")}
          </Button>
          <Button
            disabled={!info.files || !!files || isWorking}
            onClick={() =>
              openForm(
                t("Merge into {{branch}}", { branch: info.target }),
                <MergeForm info={info} hasComments={comments.count > 0} />,
              )
            }
          >
            {t("Merge into {{branch}}", { branch: info.target })}
          </Button>
        </Group>
        {isWorking && <Callout tone="info">{t("Its conversation is still working.")}</Callout>}
        {files && (
          <Callout tone="bad">
            <span className="grow wrap">
              {t("It conflicts with {{branch}} in {{files}}. Your own files are untouched.", {
                branch: info.target,
                files,
              })}
            </span>
            <Button variant="default" flex="none" disabled={isWorking} onClick={resolve}>
              {t("Have it resolve them")}
            </Button>
          </Callout>
        )}
        {ignored.length > 0 && (
          <Callout>
            {t("git ignores these, so they are not merged: {{files}}", {
              files: ignored.slice(0, 20).join(", "),
            })}
          </Callout>
        )}
        {comments.adrift.length > 0 && <div className="card">{comments.adrift}</div>}
        {diffs.length > 0 && (
          <div className="card">
            <LineReview value={comments}>
              <Diffs diffs={diffs} />
            </LineReview>
          </div>
        )}
        <LeftOut count={left_out} />
      </div>
    </div>
  );
}

function MergeForm({
  info: { name, title, state },
  hasComments,
}: {
  info: Api["WorktreeInfo"];
  hasComments: boolean;
}) {
  const { t } = useTranslation();
  const { id, path } = useWorkspace();
  const go = useGo();
  const { values, bind } = useFields({ message: title ?? "" });

  async function save() {
    const merge = await dataOf(
      api.POST("/api/workspaces/{workspace_id}/worktrees/{name}/merge", {
        params: { path: { ...path, name } },
        body: { ...values, state },
      }),
    );
    if (merge.conflicts?.length) return; // the review now shows them
    dropComments(id, name);
    announce(t("Merged into {{branch}}", { branch: merge.target }));
    if (!merge.kept_for?.length) go.centre({ page: "tasks" });
  }

  return (
    <DialogForm save={save} verb={t("Merge")}>
      <Textarea
        data-autofocus
        autosize
        minRows={2}
        label={t("Commit message")}
        description={t("For what is not yet committed.")}
        {...bind("message")}
      />
      <Text size="xs" c="dimmed">
        {t(
          "Its work is committed and merged, and the worktree is then removed. Git hooks do not run.",
        )}
      </Text>
      {hasComments && (
        <Callout>{t("You have not sent your comments. A merge drops them.")}</Callout>
      )}
    </DialogForm>
  );
}
