# Completes hedgerow or hedgerow-oci, whichever this file is named for, from the program's own --help.

function __hedgerow_declare --argument-names program command
    set -l when __fish_use_subcommand
    test -n "$command"; and set when "__fish_seen_subcommand_from $command; and not contains -- -- (commandline -opc)"
    for line in ($program $command --help 2>/dev/null)
        if string match -qr '^  (?:-(?<letter>.),|   ) --(?<name>\S+) (?<value>\S*) +(?<text>.*)' -- $line
            set -l more
            test -n "$letter"; and set -a more -s $letter
            test -n "$value"; and set -a more -r
            string match -q '*|*' -- $value; and set -a more -f -a (string replace -a '|' ' ' -- $value)
            complete -c $program -n $when -l $name -d $text $more
        else if test -z "$command"; and string match -qr '^  (?<name>[a-z]\S*) +(?<text>.*)' -- $line
            complete -c $program -n $when -f -a $name -d $text
            __hedgerow_declare $program $name
        else if test -n "$command"
            switch "$program:$line"
                case 'hedgerow-oci:Usage:* ID*'
                    complete -c $program -n $when -f -a '(hedgerow-oci list --quiet 2>/dev/null)'
                case 'hedgerow:Usage:* CONTAINER*' 'hedgerow:Usage:* NAME RULE*'
                    complete -c $program -n $when -f -a '(hedgerow ps --all --format "{{.Names}}" 2>/dev/null)'
                case 'hedgerow:Usage:* run *' 'hedgerow:Usage:* rmi *'
                    complete -c $program -n $when -a '(hedgerow images --format "{{.Repository}}:{{.Tag}}" 2>/dev/null)'
            end
        end
    end
end

__hedgerow_declare (basename (status filename) .fish)
complete -c (basename (status filename) .fish) -n 'string match -q -- -- (commandline -opc)[-1]' -f -a '(__fish_complete_command)'
