import "./markdown.css";

import { IconPhoto } from "@tabler/icons-react";
import { Fragment, isValidElement, memo, useMemo, type ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { useGo } from "../shell/workspace";
import { highlightedLines, useLanguage } from "./highlight";
import { CopyButton } from "./IconButton";

const components: Components = {
  a: ({ href, children }) => <Link target={href}>{children}</Link>,
  // Never loaded: a model could put what it has read into the address.
  img: ({ src, alt }) => (
    <Link target={src as string}>
      <IconPhoto size={14} /> {alt || (src as string)}
    </Link>
  ),
  pre({ children }) {
    const code = isValidElement<{ className?: string; children?: string }>(children)
      ? children.props
      : {};
    return (
      <CodeBlock
        hint={code.className?.replace("language-", "") ?? ""}
        code={code.children?.replace(/\n$/, "") ?? ""}
      />
    );
  },
  input: ({ checked }) => <span>{checked ? "☑" : "☐"}</span>,
  table: ({ children }) => (
    <div className="table" tabIndex={0}>
      <table>{children}</table>
    </div>
  ),
};

/** HTML in the text is shown as text. */
export const Markdown = memo(function Markdown({ text }: { text: string }) {
  return (
    <div className="markdown">
      <ReactMarkdown remarkPlugins={[remarkGfm]} components={components}>
        {text}
      </ReactMarkdown>
    </div>
  );
});

function Link({ target, children }: { target?: string; children: ReactNode }) {
  const go = useGo();
  if (!target || target.startsWith("#")) return <span>{children}</span>;
  if (/^(https?|mailto):/i.test(target))
    return (
      <a href={target} title={target} target="_blank" rel="noopener noreferrer">
        {children}
      </a>
    );
  const [, path = "", line] = /^(.*?)(?:(?::|#L)(\d+).*)?$/s.exec(target) ?? [];
  return (
    <button
      className="link"
      title={target}
      onClick={() =>
        go.show({ kind: "file", path: decodeURIComponent(path), line: Number(line) || undefined })
      }
    >
      {children}
    </button>
  );
}

function CodeBlock({ hint, code }: { hint: string; code: string }) {
  const language = useLanguage(hint);
  const lines = useMemo(() => highlightedLines(code, language), [code, language]);
  return (
    <div className="code-block">
      <pre tabIndex={0}>
        {lines.map((line, index) => (
          <Fragment key={index}>
            {line}
            {"\n"}
          </Fragment>
        ))}
      </pre>
      <CopyButton text={code} />
    </div>
  );
}
