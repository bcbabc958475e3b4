from lamperti.symbolic.workbench import Workbench
