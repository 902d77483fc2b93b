# Times and averages. Results are as with perf, odd as some are, so that scripts print the same.
package Perf::Trace::Util;

use strict;
use warnings;
use Exporter 'import';

our @EXPORT = qw(avg nsecs nsecs_secs nsecs_nsecs nsecs_usecs nsecs_str clear_term);
our %EXPORT_TAGS = (all => \@EXPORT);

my $NS_PER_SECOND = 1_000_000_000;

sub avg { return $_[0] / $_[1] }
sub nsecs { return $_[0] * $NS_PER_SECOND + $_[1] }
sub nsecs_secs { return $_[0] / $NS_PER_SECOND }
sub nsecs_nsecs { return $_[0] % $NS_PER_SECOND }
sub nsecs_usecs { return $_[0] / 1000 }

sub nsecs_str {
    my ($nsecs) = @_;
    use integer;
    return sprintf '%5u.%09u', $nsecs / $NS_PER_SECOND, $nsecs % $NS_PER_SECOND;
}

sub clear_term { return print "\e[H\e[2J" }

1;
