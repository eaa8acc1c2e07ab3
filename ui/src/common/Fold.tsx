import { IconChevronRight } from "@tabler/icons-react";
import { useState, type ReactNode } from "react";

/** A line that unfolds. What it holds is not rendered until then. */
export function Fold({
  title,
  className,
  startsOpen = false,
  children,
}: {
  title: ReactNode;
  className?: string;
  startsOpen?: boolean;
  children: ReactNode;
}) {
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <div className={className}>
      <button className="row" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        <IconChevronRight size={14} className="chevron" />
        {title}
      </button>
      {isOpen && children}
    </div>
  );
}
