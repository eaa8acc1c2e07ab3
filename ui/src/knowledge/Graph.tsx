import { SegmentedControl, useComputedColorScheme } from "@mantine/core";
import { IconFocusCentered } from "@tabler/icons-react";
import cytoscape, { type Core, type ElementDefinition, type StylesheetJson } from "cytoscape";
import fcose, { type FcoseLayoutOptions } from "cytoscape-fcose";
import { useEffect, useRef, useState } from "react";
import { useTranslation } from "react-i18next";
import { api, type Api } from "../api/client";
import { useApi } from "../api/queries";
import { IconButton } from "../common/IconButton";
import { Loaded } from "../common/states";
import { useGo, useWorkspace } from "../shell/workspace";
import { linkNames } from "./knowledge";

type Around = { id?: string; tag?: string };

const LABEL_LETTERS = 60;
const LAYOUT: FcoseLayoutOptions = {
  name: "fcose",
  quality: "proof",
  animate: false,
  nodeDimensionsIncludeLabels: true,
  idealEdgeLength: 90,
  numIter: 600,
  padding: 48,
};

cytoscape.use(fcose);

// Cytoscape would insert a style that the Content-Security-Policy refuses, unless this id exists.
document.head.append(
  Object.assign(document.createElement("meta"), { id: "__________cytoscape_stylesheet" }),
);

export function Graph({ around }: { around: Around }) {
  const { t } = useTranslation();
  const { id, path } = useWorkspace();
  const [depth, setDepth] = useState(around.tag ? 1 : 2);
  const graph = useApi(["knowledge", id, "graph", around, depth], () =>
    api.GET("/api/workspaces/{workspace_id}/knowledge/graph", {
      params: { path, query: { ...around, depth } },
    }),
  );
  return (
    <div className="graph">
      <div className="graph-tools small dim">
        {t("Depth")}
        <SegmentedControl
          size="xs"
          aria-label={t("Depth")}
          data={["1", "2", "3"]}
          value={String(depth)}
          onChange={(value) => setDepth(Number(value))}
        />
        {graph.data?.truncated &&
          t("The nearest {{count}} items are shown.", { count: graph.data.items.length })}
      </div>
      <Loaded query={graph}>
        {(found) => <Drawing graph={found} id={around.id} tag={around.tag} />}
      </Loaded>
    </div>
  );
}

function Drawing({ graph, id, tag }: { graph: Api["Neighbourhood"] } & Around) {
  const { t } = useTranslation();
  const go = useGo();
  const scheme = useComputedColorScheme();
  const container = useRef<HTMLDivElement>(null);
  const drawn = useRef<Core>(null);

  useEffect(() => {
    const cy = (drawn.current = cytoscape({
      container: container.current,
      elements: elementsOf(graph, { id, tag }),
      minZoom: 0.1,
      maxZoom: 1.25,
      boxSelectionEnabled: false,
    }));
    cy.style(styles());
    cy.layout(LAYOUT).run();
    cy.on("tap", "node", (event) => go.centre(event.target.data("leadsTo")));
    // The theme's colours reach the page a moment after its name changes.
    const frame = requestAnimationFrame(() => cy.style(styles()));
    return () => {
      cancelAnimationFrame(frame);
      cy.destroy();
    };
  }, [graph, id, tag, go, scheme, t]);

  return (
    <>
      <div
        ref={container}
        className="drawing"
        role="img"
        aria-label={t("A graph of {{count}} items", { count: graph.items.length })}
      />
      <IconButton
        className="fit"
        variant="default"
        icon={IconFocusCentered}
        label={t("Fit to the view")}
        onClick={() => drawn.current?.fit(undefined, 48)}
      />
    </>
  );
}

/** Items, their links, and the tags of the one in the middle. */
function elementsOf(
  { items, edges }: Api["Neighbourhood"],
  { id, tag }: Around,
): ElementDefinition[] {
  const tags = tag ? [tag] : (items.find((item) => item.id === id)?.tags ?? []);
  const shortened = (text: string) =>
    text.replace(new RegExp(`^(.{${LABEL_LETTERS}}).+`, "su"), "$1…");
  return [
    ...items.map((item) => ({
      data: {
        id: `item ${item.id}`,
        label: shortened(item.text),
        leadsTo: { page: "item", id: item.id },
      },
      classes: [
        item.id === id && "middle",
        (!item.stated || !item.active) && "faint",
        item.outdated && "outdated",
      ]
        .filter(Boolean)
        .join(" "),
    })),
    ...tags.map((name) => ({
      data: { id: `tag ${name}`, label: `#${name}`, leadsTo: { page: "tag", tag: name } },
      classes: "tag",
    })),
    ...edges.map((edge) => ({
      data: {
        source: `item ${edge.source}`,
        target: `item ${edge.target}`,
        label: linkNames()[edge.type],
      },
      classes: "link",
    })),
    ...items.flatMap((item) =>
      tags
        .filter((name) => item.tags?.includes(name))
        .map((name) => ({ data: { source: `item ${item.id}`, target: `tag ${name}` } })),
    ),
  ];
}

function styles(): StylesheetJson {
  const page = getComputedStyle(document.body);
  const [accent, dim, side, warn] = ["--accent", "--dim", "--side", "--warn"].map((name) =>
    page.getPropertyValue(name),
  );
  const text = {
    label: "data(label)",
    "font-family": page.fontFamily,
    "text-background-color": side,
    "text-background-opacity": 0.9,
    "text-background-padding": "2px",
    "min-zoomed-font-size": 5,
  };
  return [
    {
      selector: "node",
      style: {
        ...text,
        width: 14,
        height: 14,
        "background-color": accent,
        color: page.color,
        "font-size": 11,
        "text-valign": "bottom",
        "text-margin-y": 5,
        "text-wrap": "wrap",
        "text-max-width": "150px",
      },
    },
    { selector: ".faint", style: { "background-color": dim } },
    { selector: ".outdated", style: { "background-color": warn } },
    {
      selector: ".middle",
      style: {
        width: 22,
        height: 22,
        "font-weight": "bold",
        "border-width": 8,
        "border-color": accent,
        "border-opacity": 0.25,
      },
    },
    {
      selector: ".tag",
      style: {
        shape: "round-diamond",
        width: 18,
        height: 18,
        "background-color": "#5b8def",
        color: dim,
      },
    },
    {
      selector: "edge",
      style: {
        width: 1,
        "line-color": dim,
        "line-opacity": 0.5,
        "line-style": "dashed",
        "curve-style": "bezier",
      },
    },
    {
      selector: ".link",
      style: {
        ...text,
        color: dim,
        "font-size": 9,
        "text-rotation": "autorotate",
        "line-style": "solid",
        "target-arrow-shape": "triangle",
        "target-arrow-color": dim,
      },
    },
  ];
}
