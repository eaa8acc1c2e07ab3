import { Loader, Progress } from "@mantine/core";
import { IconArrowDown } from "@tabler/icons-react";
import { useEffect, useMemo, useRef, useState, type UIEvent } from "react";
import { useTranslation } from "react-i18next";
import { Virtuoso, type VirtuosoHandle } from "react-virtuoso";
import type { Api } from "../api/client";
import { IconButton } from "../common/IconButton";
import { BlockView } from "./BlockView";
import { QuestionCard } from "./QuestionCard";
import { useChangedTurns } from "./session";
import type { Block, Transcript } from "./transcript";
import { TurnChanges } from "./TurnChanges";

type Row = { key: string } & ({ block: Block } | { changes: Api["ChangedTurn"] });

const NEAR_END = 40; // pixels
const FAR_DOWN = 30_000_000;
const END = { index: "LAST", align: "end" } as const;

/** The blocks, and after each turn that changed files, a row that offers to undo it. */
function rowsOf(blocks: Block[], busy: boolean, changed: Api["ChangedTurn"][] = []): Row[] {
  const byTurn = new Map(changed.map((changes) => [changes.turn, changes]));
  const rows: Row[] = [];
  let changes: Api["ChangedTurn"] | undefined;
  const endTurn = () => changes && rows.push({ key: `changes ${changes.turn}`, changes });
  for (const [index, block] of blocks.entries()) {
    if (block.kind === "user" && !block.steers) {
      endTurn();
      changes = byTurn.get(block.turn ?? 0);
    }
    rows.push({ key: `${index} ${block.kind}`, block });
  }
  if (!busy) endTurn();
  return rows;
}

export function Messages({ transcript }: { transcript: Transcript }) {
  const { t } = useTranslation();
  const { blocks, busy, submitted } = transcript;
  const changed = useChangedTurns().data;
  const rows = useMemo(() => rowsOf(blocks, busy, changed), [blocks, busy, changed]);
  const list = useRef<VirtuosoHandle>(null);
  const sticks = useRef(true);
  const last = useRef({ top: 0, height: 0 });
  const [isAway, setAway] = useState(false);
  const lastOwn = blocks.findLastIndex((block) => block.kind === "user");

  const stayAtEnd = () => void (sticks.current && list.current?.scrollTo({ top: FAR_DOWN }));
  function goToEnd() {
    sticks.current = true;
    list.current?.scrollToIndex(END);
    stayAtEnd();
  }
  useEffect(() => {
    sticks.current = true;
    list.current?.autoscrollToBottom();
  }, [lastOwn, submitted]);

  // Only the reader's own move upwards lets go of the end: growth and shrinkage do not.
  function onScroll({ currentTarget: { scrollTop, scrollHeight, clientHeight } }: UIEvent) {
    if (scrollHeight - scrollTop - clientHeight < NEAR_END) sticks.current = true;
    else if (scrollTop < last.current.top && scrollHeight === last.current.height)
      sticks.current = false;
    last.current = { top: scrollTop, height: scrollHeight };
    setAway(!sticks.current);
  }

  return (
    <div className="messages">
      <Virtuoso
        ref={list}
        role="log"
        aria-label={t("Messages")}
        aria-busy={busy && !transcript.question}
        data={rows}
        context={transcript}
        computeItemKey={(_, row) => row.key}
        itemContent={(_, row) => (
          <div className="message" data-kind={"block" in row ? row.block.kind : "changes"}>
            {"block" in row ? (
              <BlockView block={row.block} asksAbout={askedCall(transcript)} />
            ) : (
              <TurnChanges changes={row.changes} />
            )}
          </div>
        )}
        components={COMPONENTS}
        initialTopMostItemIndex={END}
        defaultItemHeight={70}
        increaseViewportBy={500}
        totalListHeightChanged={() => requestAnimationFrame(stayAtEnd)}
        onScroll={onScroll}
        onWheel={(event) =>
          void (event.deltaY < 0 && event.currentTarget.scrollTop > 0 && (sticks.current = false))
        }
        // Unfolding a card should not move the page from under it.
        onClick={(event) =>
          void (
            (event.target as Element).closest("[aria-expanded]") &&
            !busy &&
            (sticks.current = false)
          )
        }
      />
      {isAway && (
        <IconButton
          className="to-end"
          variant="default"
          radius="xl"
          size={30}
          icon={IconArrowDown}
          label={t("Go to the end")}
          onClick={goToEnd}
        />
      )}
    </div>
  );
}

const COMPONENTS = { Footer };

function askedCall({ question }: Transcript) {
  return question?.type === "approval_requested" ? question.call_id : undefined;
}

function Footer({ context: { question, busy, delay, queued } }: { context: Transcript }) {
  const { t } = useTranslation();
  const label =
    delay?.type === "retrying"
      ? t("{{reason}} Trying again in {{seconds}} s.", {
          reason: delay.reason,
          seconds: Math.ceil(delay.delay),
        })
      : (delay?.label ?? t("Working"));
  return (
    <div className="message end">
      {queued.map((text, index) => (
        <div key={index} className="user wrap dim" data-queued title={t("Waits for the next step")}>
          {text}
        </div>
      ))}
      {question ? (
        <QuestionCard key={question.id} question={question} />
      ) : (
        busy && (
          <div className="working dim small" role="status">
            <Loader size={16} type="dots" color="var(--accent)" />
            {label}
            {delay?.type === "progress" && !!delay.total && (
              <Progress
                className="grow"
                size="sm"
                aria-label={label}
                value={(100 * (delay.done ?? 0)) / delay.total}
              />
            )}
          </div>
        )
      )}
    </div>
  );
}
