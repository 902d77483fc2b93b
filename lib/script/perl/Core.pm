# Names for the values of tracepoint fields. pscript calls the define_ functions with what it finds
# in each event's print format.
package Perf::Trace::Core;

use strict;
use warnings;
use Exporter 'import';

our @EXPORT = qw(flag_str symbol_str trace_flag_str define_flag_field define_flag_value
    define_symbolic_field define_symbolic_value dump_flag_fields dump_symbolic_fields);
our %EXPORT_TAGS = (all => \@EXPORT);

# By event and then by field: {names => {value => name}}, and for flags a delimiter.
my (%flags, %symbols);

my %TRACE_FLAGS = (0 => 'NONE', 1 => 'IRQS_OFF', 2 => 'IRQS_NOSUPPORT', 4 => 'NEED_RESCHED',
    8 => 'HARDIRQ', 16 => 'SOFTIRQ');

sub define_flag_field {
    my ($event, $field, $delimiter) = @_;
    $flags{$event}{$field}{delimiter} = $delimiter;
    return;
}

sub define_flag_value {
    my ($event, $field, $value, $name) = @_;
    $flags{$event}{$field}{names}{$value} = $name;
    return;
}

sub define_symbolic_field {
    my ($event, $field) = @_;
    $symbols{$event}{$field} //= {};
    return;
}

sub define_symbolic_value {
    my ($event, $field, $value, $name) = @_;
    $symbols{$event}{$field}{names}{$value} = $name;
    return;
}

# Lowest first, or undef if none of the bits has a name. A bit counts towards one name only.
sub _bit_names {
    my ($names, $delimiter, $value) = @_;
    my @found;
    return $names->{0} // '' unless $value;
    for my $bits (sort { $a <=> $b } map { $_ + 0 } keys %$names) {
        next unless $bits && ($value & $bits) == $bits;
        push @found, $names->{$bits};
        $value &= ~$bits;
    }
    return @found ? join($delimiter ? " $delimiter " : '', @found) : undef;
}

sub flag_str {
    my ($event, $field, $value) = @_;
    my $known = $flags{$event}{$field} // {};
    return _bit_names($known->{names} // {}, $known->{delimiter}, $value);
}

sub symbol_str {
    my ($event, $field, $value) = @_;
    return ($symbols{$event}{$field} // {})->{names}{$value};
}

sub trace_flag_str { return _bit_names(\%TRACE_FLAGS, '|', $_[0]) }

sub _dump {
    my ($events) = @_;
    for my $event (sort keys %$events) {
        print "event $event:\n";
        for my $field (sort keys %{ $events->{$event} }) {
            my ($names, $delimiter) = @{ $events->{$event}{$field} }{qw(names delimiter)};
            print "    field: $field:\n";
            print "        delim: $delimiter\n" if defined $delimiter;
            print "        value $_: $names->{$_}\n" for sort { $a <=> $b } keys %{ $names // {} };
        }
    }
    return;
}

sub dump_flag_fields { return _dump(\%flags) }
sub dump_symbolic_fields { return _dump(\%symbols) }

1;
