import { useEffect, useState } from "preact/hooks";
import { about, api, got } from "../api/client";
import { entryListeners, learnCards, learnTasks, resyncs } from "../api/live";
import type { Entry } from "../api/types";
import { type Loading, useLoad } from "../ui/waiting";

const ENTRIES_A_PAGE = 1000;

async function fetchJournal(id: string): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (;;) {
    const query = { after: entries.at(-1)?.id, limit: ENTRIES_A_PAGE };
    const page = await got(api.GET("/api/tasks/{id}/journal", { params: { path: { id }, query } }));
    entries.push(...page);
    if (page.length < ENTRIES_A_PAGE) return entries;
  }
}

/** A task's journal, oldest first, as it grows. The task and its cards are known by the time it is there. */
export function useEntries(id: string): Loading<Entry[]> {
  const [heard, setHeard] = useState<Entry[]>([]);
  useEffect(() => {
    const hear = (entry: Entry): void => {
      if (entry.task === id) setHeard((before) => [...before, entry]);
    };
    entryListeners.add(hear);
    return () => void entryListeners.delete(hear);
  }, [id]);

  const fetched = useLoad(async () => {
    const [task, cards, entries] = await Promise.all([
      got(api.GET("/api/tasks/{id}", about(id))),
      got(api.GET("/api/tasks/{id}/cards", about(id))),
      fetchJournal(id),
    ]);
    learnTasks([task]);
    learnCards(cards);
    return entries;
  }, [id, resyncs.value]);

  const all = fetched.value && new Map([...fetched.value, ...heard].map((entry) => [entry.id, entry]));
  return { ...fetched, value: all && [...all.values()].sort((a, b) => a.id - b.id) };
}
