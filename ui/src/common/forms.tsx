import { Button, Group, Select, Stack, Text } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { modals } from "@mantine/modals";
import { useMutation } from "@tanstack/react-query";
import { t } from "i18next";
import { useState, type ChangeEvent, type ReactNode, type SyntheticEvent } from "react";
import { report } from "../api/queries";
import { Callout } from "./states";

export function submits(action: () => void) {
  return (event: SyntheticEvent) => {
    event.preventDefault();
    action();
  };
}

export function confirm(title: string, text: string, verb: string, action: () => Promise<unknown>) {
  modals.openConfirmModal({
    title,
    children: (
      <Text size="sm" className="wrap">
        {text}
      </Text>
    ),
    labels: { confirm: verb, cancel: t("Cancel") },
    confirmProps: { color: "red" },
    onConfirm: () => void action().catch(report),
  });
}

let isFormFilled = false;

/** Neither a stray click beside a form nor a stray Esc may lose it. */
export function openForm(title: string, children: ReactNode, size = "lg") {
  isFormFilled = false;
  modals.open({ title, children, size, closeOnClickOutside: false, closeOnEscape: false });
}

function markFormFilled() {
  isFormFilled = true;
}

/** A form's values. `bind` gives the props that tie one to an input. */
export function useFields<T extends object>(initial: T) {
  const [values, setValues] = useState(initial);
  function bind<K extends keyof T>(name: K) {
    const onChange = (given: unknown) => {
      const input = (given as ChangeEvent<HTMLInputElement> | null)?.target;
      const value = input ? (input.type === "checkbox" ? input.checked : input.value) : given;
      markFormFilled();
      setValues((old) => ({ ...old, [name]: value }));
    };
    return { value: values[name], onChange };
  }
  return { values, bind };
}

/** The fields that differ. Sending only these keeps what somebody else changed meanwhile. */
export function changesBetween<T extends object>(before: T, after: T): Partial<T> {
  const differs = ([name, value]: [string, unknown]) =>
    JSON.stringify(value) !== JSON.stringify(before[name as keyof T]);
  return Object.fromEntries(Object.entries(after).filter(differs)) as Partial<T>;
}

/** In a dialog: closes once saved, and otherwise shows why not. */
export function DialogForm({
  save,
  verb,
  children,
}: {
  save: () => Promise<unknown>;
  verb?: string;
  children: ReactNode;
}) {
  const saving = useMutation({ mutationFn: save });
  // Given here, it is dropped with the form, so that a slow save cannot close the next one.
  const submit = () => saving.mutate(undefined, { onSuccess: () => modals.closeAll() });
  const [isLeaving, setLeaving] = useState(false);
  useWindowEvent("keydown", (event) => {
    // An editor's search and a list of options close on Esc, and that is all that it then does.
    const isTaken =
      event.defaultPrevented ||
      (event.target as Element).matches("[data-mantine-stop-propagation=true]");
    if (event.key !== "Escape" || event.isComposing || isTaken) return;
    if (isFormFilled) setLeaving(!isLeaving);
    else modals.closeAll();
  });
  return (
    <form onSubmit={submits(submit)}>
      <Stack gap="sm">
        {children}
        {saving.error && <Callout tone="bad">{saving.error.message}</Callout>}
        {isLeaving && (
          <Callout tone="bad">
            <span className="grow">{t("Discard what you have entered?")}</span>
            <Button autoFocus variant="default" onClick={() => setLeaving(false)}>
              {t("Keep editing")}
            </Button>
            <Button color="red" onClick={() => modals.closeAll()}>
              {t("Discard")}
            </Button>
          </Callout>
        )}
        <Group justify="end" gap="xs" mt="xs">
          <Button variant="default" onClick={() => modals.closeAll()}>
            {t("Cancel")}
          </Button>
          <Button type="submit" loading={saving.isPending}>
            {verb ?? t("Save")}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}

export function LevelSelect({
  value,
  onChange,
}: {
  value: boolean;
  onChange: (isGlobal: boolean) => void;
}) {
  const data = [
    { value: "workspace", label: t("This workspace") },
    { value: "user", label: t("All my workspaces") },
  ];
  return (
    <Select
      label={t("Saved for")}
      data={data}
      value={value ? "user" : "workspace"}
      onChange={(level) => onChange(level === "user")}
    />
  );
}

export function asOptions(names: Record<string, string>) {
  return Object.entries(names).map(([value, label]) => ({ value, label }));
}
