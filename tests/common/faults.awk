# Prints each promise that the fault test saw broken. A job's name is its number, which decides its result.

function is_right(number, state, status) {
    return state == (number % 7 ? "failed" : "done") && status == number % 7
}

FILENAME == "stranded" { stranded[$1] }

FILENAME == "runs" && runs[$1]++ { print "job " $1 " ran twice" }

FILENAME == "final" {
    id[$4] = $1
    result[$4] = $2 " " $3
    if ($4 in stranded && $2 == "cancelled")
        next
    if ($4 in runs ? !is_right($4, $2, $3) : $2 != "rejected" && $2 != "lost")
        print "job " $4 ($4 in runs ? " ran" : " never ran") " but ended as " $2 " " $3
}

# An ID such as s7 stands for a submission whose answer was lost. It promises a record, and no job.
FILENAME == "acknowledged" && $2 ~ /^s/ && $1 in id { next }

FILENAME == "acknowledged" && (id[$1] != $2 || !($1 in runs || $1 in stranded)) { print "job " $1 " got ID " $2 " and is missing" }

FILENAME == "shown" && NF == 4 && $2 != "lost" && result[$4] != $2 " " $3 {
    print "job " $4 " was shown as " $2 " " $3 " and later as " result[$4]
}

END {
    for (number in runs)
        if (!(number in id))
            print "job " number " ran but has no record"
}
