import { Button, EmptyState, Skeleton, Stack } from "@mantine/core";
import { IconAlertTriangle, IconInfoCircle, type Icon } from "@tabler/icons-react";
import { Component, Suspense, type ReactNode } from "react";
import { useTranslation } from "react-i18next";
import { Prose } from "./Prose";

export function Empty({
  icon: Shape,
  title,
  hint,
  children,
}: {
  icon: Icon;
  title: string;
  hint?: string;
  children?: ReactNode;
}) {
  return (
    <EmptyState
      size="sm"
      px="lg"
      py={48}
      icon={<Shape size={28} />}
      title={title}
      description={hint}
      styles={{ description: { overflowWrap: "anywhere" } }}
    >
      {children && <EmptyState.Actions>{children}</EmptyState.Actions>}
    </EmptyState>
  );
}

export function Loading() {
  const { t } = useTranslation();
  return (
    <Stack p="md" gap="sm" role="status" aria-label={t("Loading")}>
      {["70%", "90%", "55%"].map((width) => (
        <Skeleton key={width} h={12} w={width} />
      ))}
    </Stack>
  );
}

export function Failure({ error, retry }: { error: Error; retry: () => unknown }) {
  const { t } = useTranslation();
  return (
    <div role="alert">
      <Empty icon={IconAlertTriangle} title={t("This could not be shown")} hint={error.message}>
        <Button variant="default" onClick={() => retry()}>
          {t("Try again")}
        </Button>
      </Empty>
    </div>
  );
}

export function Callout({ tone, children }: { tone?: "bad" | "info"; children: ReactNode }) {
  const Shape = tone === "info" ? IconInfoCircle : IconAlertTriangle;
  return (
    <div className="callout" data-tone={tone} role={tone === "bad" ? "alert" : undefined}>
      <Shape size={16} />
      {typeof children === "string" ? (
        <span className="grow wrap">
          <Prose text={children} />
        </span>
      ) : (
        children
      )}
    </div>
  );
}

export function LeftOut({ count = 0 }: { count?: number }) {
  const { t } = useTranslation();
  return count > 0 && <p className="note">{t("{{count}} more are not shown", { count })}</p>;
}

interface Query<T> {
  data: T | undefined;
  error: Error | null;
  refetch: () => unknown;
}

/** With `keep`, old data outlasts a failed refresh, so that a form keeps what was typed. */
export function Loaded<T>({
  query,
  keep,
  children,
}: {
  query: Query<T>;
  keep?: boolean;
  children: (data: T) => ReactNode;
}) {
  if (query.error && !(keep && query.data))
    return <Failure error={query.error} retry={query.refetch} />;
  return query.data === undefined ? <Loading /> : children(query.data);
}

/** A fault in one panel leaves the others working. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    if (this.state.error)
      return <Failure error={this.state.error} retry={() => location.reload()} />;
    return <Suspense fallback={<Loading />}>{this.props.children}</Suspense>;
  }
}
