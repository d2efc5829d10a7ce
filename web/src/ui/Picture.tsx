import { AppWindow } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { about, api, got } from "../api/client";
import type { Card } from "../api/types";
import { t } from "../words/language";
import { Dialog } from "./Dialog";
import { useLoad } from "./waiting";

/** A picture of a page, which opens at full size. It takes the same room before it is there. */
export function Picture({ id }: { id: Card["picture"] }): JSX.Element {
  const [open, setOpen] = useState(false);
  const { value: address } = useLoad(async () => {
    if (id === null || id === undefined) return undefined;
    return URL.createObjectURL(await got(api.GET("/api/pictures/{id}", { ...about(id), parseAs: "blob" })));
  }, [id]);
  useEffect(() => () => address && URL.revokeObjectURL(address), [address]);
  if (!address) {
    return (
      <div class="picture">
        <AppWindow />
      </div>
    );
  }
  return (
    <>
      <button type="button" class="picture" onClick={() => setOpen(true)}>
        <img src={address} alt={t("picture")} />
      </button>
      {open && (
        <Dialog title={t("picture")} onClose={() => setOpen(false)}>
          <img src={address} alt={t("picture")} />
        </Dialog>
      )}
    </>
  );
}
