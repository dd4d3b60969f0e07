# Turns lines of "comparison ours|theirs workload microseconds" into a table. Each ratio comes from one round.

function median(values, key, count,    sorted, i, j) {
    for (i = 1; i <= count; i++) {
        for (j = i; j > 1 && sorted[j - 1] > values[key, i]; j--) sorted[j] = sorted[j - 1]
        sorted[j] = values[key, i]
    }
    least = sorted[1]
    most = sorted[count]
    return (sorted[int((count + 1) / 2)] + sorted[int(count / 2) + 1]) / 2
}

{ key = $1 " | " $3 }

$2 == "ours" {
    if (!(key in rounds)) keys[++key_count] = key
    ours[key, ++rounds[key]] = $4 + 0
}

$2 == "theirs" {
    theirs[key, rounds[key]] = $4 + 0
    ratios[key, rounds[key]] = ours[key, rounds[key]] / $4
}

END {
    print "| Comparison | Workload | Ours, us | Theirs, us | Ratio | Least to most |"
    print "|---|---|--:|--:|--:|--:|"
    for (k = 1; k <= key_count; k++) {
        key = keys[k]
        printf "| %s | %.1f | %.1f | ", key, median(ours, key, rounds[key]), median(theirs, key, rounds[key])
        ratio = median(ratios, key, rounds[key])
        printf "%.2f | %.2f to %.2f |\n", ratio, least, most
    }
}
