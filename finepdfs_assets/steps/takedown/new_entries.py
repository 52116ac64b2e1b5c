"""Searches the corpus for the documents of entries that were just listed."""

from finepdfs_assets.corpus.reports import REPORT_FILES
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.steps.takedown.search import TakedownMatch, search_corpus
from finepdfs_assets.steps.takedown.takedown_list import UNTRACED, TakedownList, load_takedowns, save_takedowns


def trace_new_entries(context: BuildContext) -> list[TakedownMatch]:
    """Record the traces of the documents of `UNTRACED` entries, and return the matches.

    After an interruption, the next build does this before it removes any text. The search would miss what other
    sources are writing, so the entries stay `UNTRACED` while they may run.
    """
    corpus, takedowns = context.corpus, load_takedowns(context.corpus)
    if corpus.is_shared or not (new_entries := takedowns.list_untraced_entries()):
        return []
    if matches := search_corpus(context, takedowns.select_entries(new_entries)):
        corpus.storage.delete(REPORT_FILES)
    entries = {
        entry: {name: attributes[name] for name in attributes if name != UNTRACED}
        for entry, attributes in takedowns.entries.items()
    }
    save_takedowns(corpus, TakedownList(entries, takedowns.traces).merge_traces(match.trace for match in matches))
    return matches
