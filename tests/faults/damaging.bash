# Takes files away from a run. $SEED picks the places, and a failure says which it was.
SEED=${SEED:-1}

# never_whole_when_damaged RUN CUTS [FIND_TEST...]
# Deletes each file in turn, and cuts it short at so many places: any, or where a packet may end.
# The report must then be refused, say that it is incomplete, or be what it was.
never_whole_when_damaged() {
    local run=$1 cuts=$2 file size cut told=0
    RANDOM=$SEED
    rm -rf "$run/cache"
    reports "$run" .quality.complete
    mv report.json whole.json
    while read -r file; do
        size=$(stat -c %s "$file")
        cp "$file" original
        for ((cut = 0; cut <= cuts; cut++)); do
            local left=$(((RANDOM * 32768 + RANDOM) % (size + !size)))
            ((cut % 2)) || left=$((left / 4096 * 4096))
            if ((cut == 0)); then rm "$file"; else truncate -s "$left" "$file"; fi
            local status=0
            timeout 60 "$WHYIDLE" report "$run" --format json >report.json 2>/dev/null || status=$?
            if ((status == 2)) || { ((status == 0)) && ! jq -e .quality.complete report.json >/dev/null; }; then
                told=$((told + 1))
            elif ! cmp -s report.json whole.json; then
                echo "seed $SEED: status $status, and not told, with $file $( ((cut)) && echo "cut to $left" || echo deleted)"
                return 1
            fi
            cp original "$file"
        done
    done < <(find "$run" -type f "${@:3}" | sort)
    ((told > 0))
}
