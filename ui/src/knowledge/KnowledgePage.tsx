import { useTranslation } from "react-i18next";
import { PageBar } from "../common/PageBar";
import type { Centre } from "../shell/store";
import { Graph } from "./Graph";
import { ItemPage } from "./ItemPage";
import { ReviewQueue } from "./ReviewQueue";

export default function KnowledgePage({
  centre,
}: {
  centre: Extract<Centre, { page: "item" | "tag" | "review" }>;
}) {
  const { t } = useTranslation();
  const title =
    centre.page === "tag"
      ? `#${centre.tag}`
      : centre.page === "review"
        ? t("Review queue")
        : t("Knowledge");
  return (
    <>
      <PageBar title={title} />
      {centre.page === "item" ? (
        <ItemPage key={centre.id} id={centre.id} />
      ) : centre.page === "tag" ? (
        <Graph around={{ tag: centre.tag }} />
      ) : (
        <ReviewQueue />
      )}
    </>
  );
}
