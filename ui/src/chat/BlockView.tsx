import { memo } from "react";
import { useTranslation } from "react-i18next";
import { Fold } from "../common/Fold";
import { Markdown } from "../common/Markdown";
import { RemarkView } from "./RemarkView";
import { ToolCard } from "./ToolCard";
import type { Block } from "./transcript";
import { UserMessage } from "./UserMessage";

/** `asksAbout` is the call whose approval is waiting. */
export const BlockView = memo(function Drawn({
  block,
  asksAbout,
}: {
  block: Block;
  asksAbout?: string;
}) {
  const { t } = useTranslation();
  switch (block.kind) {
    case "user":
      return <UserMessage block={block} />;
    case "remark":
      return <RemarkView event={block.event} />;
    case "tool":
      return (
        <ToolCard tool={block} isWaiting={asksAbout === block.call.call_id}>
          {block.inner.map((inner, index) => (
            <BlockView key={index} block={inner} asksAbout={asksAbout} />
          ))}
        </ToolCard>
      );
    case "reply":
      return (
        <>
          {block.reasoning && (
            <Fold
              className="aside"
              title={block.streams && !block.text ? t("Thinking…") : t("Reasoning")}
            >
              <div className="aside-body">
                <Markdown text={block.reasoning} />
              </div>
            </Fold>
          )}
          {block.text && <Markdown text={block.text} />}
        </>
      );
  }
});
