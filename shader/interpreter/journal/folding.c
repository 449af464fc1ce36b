/* Keeps a journal short, however long its invocation runs. */
#include "shader/interpreter/journal/journal.h"

enum { FIRST_ROUNDS = 2, MAX_ENTRIES = 1 << 13 };

static void keep_goal(struct journal *journal)
{
    journal->entries.count = 0;
    ARRAY_RESERVE(&journal->entries, journal->goal_end + 1);
    for (size_t i = 0; i < journal->goal_end; i++)
        ARRAY_PUSH(&journal->entries, journal->all.items[i]);
    journal->goal_end = 0;
}

static size_t position_without(size_t position, size_t start, size_t end)
{
    return position >= end ? position - (end - start) : position < start ? position : start;
}

static void remove_entries(struct journal *journal, size_t start, size_t end)
{
    struct journal_entry *entries = journal->all.items;
    if (journal->goal_end > start && journal->goal_end <= end)
        keep_goal(journal);
    journal->goal_end = position_without(journal->goal_end, start, end);
    memmove(entries + start, entries + end, (journal->all.count - end) * sizeof *entries);
    journal->all.count -= end - start;
    ARRAY_FOREACH (loop, &journal->loops) {
        for (size_t i = 0; i < LENGTH_OF(loop->starts); i++)
            loop->starts[i] = position_without(loop->starts[i], start, end);
    }
}

/* The operations of the innermost loop around both. Each loop ends in its only backward jump. */
static struct range loop_around(const struct bytecode *bytecode, uint32_t first, uint32_t last)
{
    const struct block *blocks = bytecode->blocks.items;
    for (uint32_t i = 0; i < bytecode->blocks.count; i++) {
        for (unsigned j = 0; blocks[i].end > last && j < block_target_count(&blocks[i]); j++) {
            if (blocks[i].targets[j] <= i && blocks[blocks[i].targets[j]].first <= first)
                return (struct range){blocks[blocks[i].targets[j]].first, blocks[i].end};
        }
    }
    return RANGE_ALL;
}

static void start_round(struct journal *journal, struct range operations)
{
    struct open_loop *loop =
        journal->loops.count ? &journal->loops.items[journal->loops.count - 1] : NULL;
    if (!loop || !range_covers(operations, loop->operations)) {
        ARRAY_PUSH(&journal->loops, (struct open_loop){operations, .rounds = 1});
        loop = &journal->loops.items[journal->loops.count - 1];
    }
    size_t *starts = loop->starts;
    size_t kept = LENGTH_OF(loop->starts);
    if (++loop->rounds > FIRST_ROUNDS + kept && starts[0] < starts[1]) {
        struct journal_entry *entries = journal->all.items;
        struct journal_entry *next = &entries[starts[1]];
        next->folded_rounds = entries[starts[0]].folded_rounds + 1;
        next->follows_omission |= entries[starts[0]].follows_omission;
        remove_entries(journal, starts[0], starts[1]);
    }
    memmove(starts, starts + 1, (kept - 1) * sizeof *starts);
    starts[kept - 1] = journal->all.count;
}

void journal_add(struct journal *journal, const struct bytecode *bytecode, uint32_t operation,
                 struct journal_entry entry)
{
    entry.starts_round =
        operation < journal->last_operation ||
        (operation == journal->last_operation && journal->all.count && !entry.type.component);
    struct range reach = entry.starts_round
                             ? loop_around(bytecode, operation, journal->last_operation)
                             : range_at(operation, 1);
    while (journal->loops.count &&
           !range_covers(journal->loops.items[journal->loops.count - 1].operations, reach))
        journal->loops.count--;
    if (entry.starts_round)
        start_round(journal, reach);
    journal->last_operation = operation;
    ARRAY_PUSH(&journal->all, entry);
    if (journal->all.count == MAX_ENTRIES) {
        remove_entries(journal, MAX_ENTRIES / 4, MAX_ENTRIES / 2);
        journal->all.items[MAX_ENTRIES / 4].follows_omission = true;
    }
}

void journal_finish(struct journal *journal)
{
    if (!journal->has_reached_goal)
        journal->goal_end = journal->all.count;
    if (journal->goal_end)
        keep_goal(journal);
    ARRAY_FREE(&journal->all);
    ARRAY_FREE(&journal->loops);
}
