# Completion of traza for fish. traza itself knows what fits: see src/cli/completion.h.

function __traza_complete
    set -l before (commandline -opc)
    set -l token (commandline -ct)
    set -l cursor (count $before)
    set -l typed (string unescape -- "$token"; or echo $token)
    set -l words (string replace -r '^~/' "$HOME/" -- $before "$typed")

    set -l answer ($words[1] help --complete $cursor -- $words 2>/dev/null); or return
    set -l last (string split ' ' -- $answer[-1])
    set -e answer[-1]
    string join \n -- $answer

    # A command with no completion of its own gets files.
    switch $last[1]
        case :files
            complete -C "__traza_files $token"
        case :folders
            complete -C "__traza_files $token" | string match '*/'
        case :command
            set -e before[1..$last[2]]
            complete -C (string join ' ' -- (string escape -- $before) "$token")
    end
end

complete -c traza -f -a '(__traza_complete)'
