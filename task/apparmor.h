/* What AppArmor has to do with a refusal. Each returns the remedy, or NULL if it is not to blame.
 */
#pragma once

/* Ubuntu gives a user namespace no capabilities, unless the program has a profile that says so. */
const char *apparmor_restriction(void);
/* cordon runs under an enforced profile, such as a container's. */
const char *apparmor_confinement(void);

/* The text of the profile that lifts the restriction for the cordon at this path. */
const char *apparmor_profile(const char *cordon);
