import "./composer.css";

import { FileButton, Pill, Textarea } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { IconArrowUp, IconPaperclip, IconPlayerStopFilled } from "@tabler/icons-react";
import { useEffect, useRef, useState, type KeyboardEvent } from "react";
import { flushSync } from "react-dom";
import { useTranslation } from "react-i18next";
import { api } from "../api/client";
import { report, useAction } from "../api/queries";
import { IconButton } from "../common/IconButton";
import { isPlainEnter } from "../common/keys";
import { fromServer } from "../i18n/server";
import { changeDraft, NO_DRAFT, restoreDraft, useDraft } from "./drafts";
import { ContextMeter, ModelProblem } from "./ModelState";
import { Pickers, RunningJobs } from "./Pickers";
import { send, useSession } from "./session";
import { readUploads } from "./uploads";
import { useCompletions } from "./useCompletions";

export function Composer({ busy }: { busy: boolean }) {
  const { t } = useTranslation();
  const { session, path } = useSession();
  const draft = useDraft(session);
  const input = useRef<HTMLTextAreaElement>(null);
  const resetPicker = useRef<() => void>(null);
  const [cursor, setCursor] = useState<number>(); // unset while the list is dismissed
  const [chosen, setChosen] = useState(0);
  const [isDragging, setDragging] = useState(false);
  const before = draft.text.slice(0, cursor ?? 0);
  const { options, areCurrent } = useCompletions(before);
  const option = options[Math.min(chosen, options.length - 1)];
  const isEmpty = !draft.text.trim() && draft.uploads.length === 0;
  const stop = useAction(() =>
    api.POST("/api/sessions/{session_id}/interrupt", { params: { path } }),
  );
  const attach = useAction(async (files: File[]) => {
    const read = await readUploads(files, draft.uploads).finally(() => resetPicker.current?.());
    changeDraft(session, ({ uploads }) => ({ uploads: [...uploads, ...read] }));
  });

  useEffect(() => {
    document.getElementById(`completion-${chosen}`)?.scrollIntoView({ block: "nearest" });
  }, [chosen]);
  // Anywhere on the page: a near miss would otherwise make the browser open the file.
  useWindowEvent("dragover", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    setDragging(true);
  });
  useWindowEvent("dragleave", (event) => !event.relatedTarget && setDragging(false));
  useWindowEvent("drop", (event) => {
    setDragging(false);
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    attach.mutate([...event.dataTransfer.files]);
  });

  function submit() {
    if (isEmpty || attach.isPending) return;
    changeDraft(session, () => NO_DRAFT);
    send(session, draft.text, draft.uploads).catch((error) => {
      restoreDraft(session, draft.text, draft.uploads);
      report(error);
    });
  }

  function accept(completed: string) {
    const head = completed.endsWith("/") ? completed : `${completed} `;
    flushSync(() => changeDraft(session, ({ text }) => ({ text: head + text.slice(cursor) })));
    input.current?.setSelectionRange(head.length, head.length);
    setCursor(head.endsWith("/") ? head.length : undefined);
    setChosen(0);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const isTab = event.key === "Tab" && !event.shiftKey;
    // Enter sends a command that is already whole, or that the list has not caught up with.
    const completes =
      option && areCurrent && (isTab || (isPlainEnter(event) && option.completed !== before));
    if (option && step) setChosen((chosen + step + options.length) % options.length);
    else if (completes) accept(option.completed);
    else if (option && event.key === "Escape") setCursor(undefined);
    else if (busy && event.key === "Escape") stop.mutate();
    else if (isPlainEnter(event)) submit();
    else if (!(option && isTab)) return;
    event.preventDefault();
  }

  return (
    <>
      <ModelProblem />
      <div className="composer" data-dragging={isDragging || undefined}>
        {option && (
          <div
            className="card completions"
            role="listbox"
            id="completions"
            aria-label={t("Completions")}
            tabIndex={0}
            onMouseDown={(event) => event.preventDefault()}
          >
            {options.map((one, index) => (
              <div
                key={one.text}
                id={`completion-${index}`}
                className="row"
                role="option"
                aria-selected={one === option}
                onClick={() => accept(one.completed)}
              >
                <span className="mono clip">{one.text}</span>
                <span className="grow clip dim small">{fromServer(one.description ?? "")}</span>
              </div>
            ))}
          </div>
        )}
        {draft.uploads.length > 0 && (
          <Pill.Group gap={6} px={10} pt={10}>
            {draft.uploads.map((upload) => (
              <Pill
                key={upload.name}
                withRemoveButton
                removeButtonProps={{
                  "aria-label": t("Remove {{name}}", { name: upload.name }),
                  "aria-hidden": false,
                  tabIndex: 0,
                }}
                onRemove={() =>
                  changeDraft(session, ({ uploads }) => ({
                    uploads: uploads.filter((one) => one !== upload),
                  }))
                }
              >
                {upload.name}
              </Pill>
            ))}
          </Pill.Group>
        )}
        <Textarea
          ref={input}
          id="composer"
          variant="unstyled"
          size="md"
          autosize
          autoFocus
          minRows={2}
          maxRows={12}
          aria-label={t("Message")}
          aria-autocomplete="list"
          aria-controls={option && "completions"}
          aria-activedescendant={option && `completion-${options.indexOf(option)}`}
          placeholder={
            busy ? t("Steer it while it works. Esc stops it.") : t("Ask, or describe a change")
          }
          value={draft.text}
          onChange={({ target }) => {
            changeDraft(session, () => ({ text: target.value }));
            setCursor(target.selectionStart);
            setChosen(0);
          }}
          onSelect={({ currentTarget }) =>
            currentTarget.selectionStart !== cursor && setCursor(undefined)
          }
          onBlur={() => setCursor(undefined)}
          onKeyDown={onKeyDown}
          onPaste={(event) => {
            // A spreadsheet's cells come as text and as a picture, and the text is what is meant.
            const { files, types } = event.clipboardData;
            if (!files.length || (types.includes("text/html") && types.includes("text/plain")))
              return;
            event.preventDefault();
            attach.mutate([...files]);
          }}
        />
        <div className="composer-bar">
          <FileButton multiple resetRef={resetPicker} onChange={attach.mutate}>
            {(props) => <IconButton icon={IconPaperclip} label={t("Attach a file")} {...props} />}
          </FileButton>
          <Pickers />
          <RunningJobs />
          <ContextMeter />
          {busy && (
            <IconButton
              icon={IconPlayerStopFilled}
              variant="default"
              size={28}
              label={t("Stop")}
              onClick={() => stop.mutate()}
            />
          )}
          {!(busy && isEmpty) && (
            <IconButton
              icon={IconArrowUp}
              variant="filled"
              color="sea"
              size={28}
              label={busy ? t("Steer") : t("Send")}
              disabled={isEmpty}
              onClick={submit}
            />
          )}
        </div>
      </div>
    </>
  );
}
