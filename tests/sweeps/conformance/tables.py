from collections import Counter


def print_row(label, cells):
    print(f"{label:40}" + "".join(f"{cell:>10}" for cell in cells))


def print_table(title, groups, columns):
    """Each group has a Counter of the Enum `columns`. Returns their sum."""
    total = sum(groups.values(), Counter())
    print()
    print_row("group", ["tests"] + [column.value for column in columns])
    for group, counts in [*groups.items(), (f"all of {title}", total)]:
        print_row(group, [counts.total()] + [counts[column] or "." for column in columns])
    return total
