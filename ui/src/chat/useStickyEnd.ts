import { useEffect, useRef, useState } from "react";

const NEAR_END = 40; // pixels
const INPUT_LASTS = 800; // milliseconds in which a scroll is put down to the last input
const INPUTS = ["wheel", "touchmove", "keydown", "pointerdown", "pointerup"];

/**
 * Keeps a list at its end while it grows, until the reader scrolls up. The list also scrolls itself
 * as rows are measured, so only a scroll that follows an input counts.
 */
export function useStickyEnd(scroller: HTMLElement | null) {
  const sticks = useRef(true);
  const [isAway, setAway] = useState(false);

  useEffect(() => {
    if (!scroller) return;
    const ended = new AbortController();
    const on = (type: string, listener: (event: Event) => void) =>
      scroller.addEventListener(type, listener, { passive: true, signal: ended.signal });
    const gap = () => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
    let [readerUntil, lastTop] = [0, 0];

    for (const type of INPUTS) {
      on(type, (event) => {
        const holdsScrollbar = type === "pointerdown" && event.target === scroller;
        const isOnControl = type.startsWith("pointer") && event.target !== scroller;
        readerUntil = holdsScrollbar ? Infinity : isOnControl ? 0 : performance.now() + INPUT_LASTS;
      });
    }
    // Unfolding a card must not move the page from under it.
    on(
      "click",
      ({ target }) =>
        (target as Element).closest("[aria-expanded=false]") && (sticks.current = false),
    );
    on("scroll", () => {
      const isUpwards = scroller.scrollTop < lastTop && gap() > 1;
      lastTop = scroller.scrollTop;
      if (isUpwards && performance.now() < readerUntil) sticks.current = false;
      else if (!isUpwards && gap() < NEAR_END) sticks.current = true;
      follow();
    });

    function follow() {
      if (gap() <= 1) sticks.current = true;
      else if (sticks.current) scroller?.scrollTo({ top: scroller.scrollHeight });
      setAway(!sticks.current && gap() > NEAR_END);
    }
    const sizes = new ResizeObserver(follow);
    for (const element of [scroller, ...scroller.querySelectorAll(":scope > * > *")])
      sizes.observe(element, { box: "border-box" });
    return () => {
      ended.abort();
      sizes.disconnect();
    };
  }, [scroller]);

  function goToEnd() {
    sticks.current = true;
    scroller?.scrollTo({ top: scroller.scrollHeight });
  }

  return { isAway, goToEnd };
}
